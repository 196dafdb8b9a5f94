"""Counts the dead letters since the start of the page's first window."""

from collections import Counter
from typing import Any

from fraudcore.contract import dead_letters
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.dashboard.offsets import Positions, behind

_LONGEST_REASON = 40
_MOST_PER_TICK = 1000


class DeadLetters:
    """A flood is counted by its offsets, so that it cannot hold the page up."""

    def __init__(self, cluster: Cluster, since: float) -> None:
        self._topic = cluster.kafka.topics.dead_letters
        self._reader = Reader(cluster, self._topic, Start(since_ms=int(1000 * max(0, since))))
        self._reasons: Counter[str] = Counter()

    def close(self) -> None:
        self._reader.close()

    def read(self, positions: Positions) -> dict[str, Any]:
        for letter in self._reader.read(wait_s=0, limit=_MOST_PER_TICK):
            part = dead_letters.part(letter)
            if part is None or part.is_last:
                self._reasons[dead_letters.cause(letter).reason[:_LONGEST_REASON]] += 1
        uncounted = behind(self._reader.positions, positions.ends(self._topic))
        return {
            "count": self._reasons.total() + uncounted,
            "exact": not uncounted,
            "reasons": [reason for reason, _ in self._reasons.most_common(2)],
        }
