"""Puts the records of several partitions back in the order in which they were sent."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fraudcore.contract.messages import Record
from fraudcore.kafka.offsets import Offsets


class Waiting(NamedTuple):
    sent_ms: float
    time: float
    """The transaction's own time orders those that were sent in one millisecond."""
    record: Record
    key: bytes | None


class Merge:
    """A partition's own order is always kept, whatever its timestamps say."""

    def __init__(self) -> None:
        self._queues: dict[int, list[Waiting]] = defaultdict(list)
        self._latest: dict[int, tuple[float, float]] = defaultdict(lambda: (-math.inf, -math.inf))

    def add(self, record: Record, time: float, key: bytes | None) -> None:
        partition = record.partition()
        _, sent_ms = record.timestamp()
        latest = self._latest[partition] = max(self._latest[partition], (sent_ms, time))
        self._queues[partition].append(Waiting(*latest, record, key))

    @property
    def latest_ms(self) -> float:
        return max((sent_ms for sent_ms, _ in self._latest.values()), default=-math.inf)

    def take(self, behind: Iterable[int], settled_ms: float) -> list[Waiting]:
        """Returns what was sent by `settled_ms`, and before all that `behind` has yet to bring."""
        frontier_ms = min((self._latest[partition][0] for partition in behind), default=math.inf)
        taken = []
        for queue in self._queues.values():
            count = 0
            for waiting in queue:
                if waiting.sent_ms >= frontier_ms or waiting.sent_ms > settled_ms:
                    break
                count += 1
            taken += queue[:count]
            del queue[:count]
        return sorted(taken, key=lambda waiting: (waiting.sent_ms, waiting.time))

    def ahead_of_the_rest(self, behind: list[int], most_waiting: int) -> set[int]:
        """These have enough records waiting, and no other partition is waiting for them."""
        frontier_ms = min((self._latest[partition][0] for partition in behind), default=math.inf)
        return {
            partition
            for partition, queue in self._queues.items()
            if len(queue) > most_waiting
            and (partition not in behind or self._latest[partition][0] > frontier_ms)
        }

    def least_offsets(self, read_to: Offsets) -> Offsets:
        """Where to go on from. After a topic is made again, a queue's first is not its least."""
        return {
            number: min([end, *(one.record.offset() for one in self._queues.get(number, ()))])
            for number, end in read_to.items()
        }
