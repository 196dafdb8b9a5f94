"""A pace says when each row is due. Every time counts from the start, so delays never add up."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Floats
from producer.feed import Feed


@dataclass(frozen=True)
class Rate:
    """Sends rows at even intervals."""

    per_s: float
    """An infinite rate sends rows as fast as the broker takes them."""

    def lap_s(self, feed: Feed) -> float:
        return feed.rows / self.per_s

    def due_s(self, feed: Feed, before: int, times: Floats) -> Floats:
        """Returns how far into the lap each row is due, when `before` rows precede them."""
        return (before + np.arange(len(times))) / self.per_s


@dataclass(frozen=True)
class Rhythm:
    """Keeps the gaps between the file's own times, `speed` times shorter."""

    speed: float

    def lap_s(self, feed: Feed) -> float:
        # The added second keeps a file whose rows all share one time from looping at full speed.
        return (feed.last_time - feed.first_time + 1) / self.speed

    def due_s(self, feed: Feed, before: int, times: Floats) -> Floats:
        """A row that is out of order goes out with the one before it."""
        return (np.maximum.accumulate(times) - feed.first_time) / self.speed


Pace = Rate | Rhythm
