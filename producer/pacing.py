"""When each row is due. Every time counts from the start, so delays never add up."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.schema import Floats
from producer.feed import Feed


@dataclass(frozen=True)
class Rate:
    per_s: float
    """Infinite for as fast as the broker takes them."""

    def lap_s(self, feed: Feed) -> float:
        return feed.rows / self.per_s

    def due_s(self, feed: Feed, before: int, times: Floats) -> Floats:
        """Seconds into the lap, for rows that follow `before` others."""
        return (before + np.arange(len(times))) / self.per_s


@dataclass(frozen=True)
class Rhythm:
    speed: float

    def lap_s(self, feed: Feed) -> float:
        # One more of the file's seconds, so that a lap of one moment does not loop at full speed.
        return (feed.last_time - feed.first_time + 1) / self.speed

    def due_s(self, feed: Feed, before: int, times: Floats) -> Floats:
        """A row that is out of order goes out with the one before it."""
        return (np.maximum.accumulate(times) - feed.first_time) / self.speed


Pace = Rate | Rhythm
