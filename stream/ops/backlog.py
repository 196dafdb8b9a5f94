"""The group's backlog, as the cluster reports it. Nothing that a worker believes goes into it."""

from collections import deque
from dataclasses import dataclass

from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.resuming import resume


@dataclass(frozen=True)
class Progress:
    """How far the group is, in each partition that has a leader."""

    commits: Offsets
    done: Offsets
    """Where the group would go on from. Retention moves this too, so only a commit shows work."""
    ends: Offsets

    @property
    def lag(self) -> dict[int, int]:
        return {partition: end - self.done[partition] for partition, end in self.ends.items()}


def read_progress(cluster: Cluster, group: str, topic: Topic, timeout_s: float) -> Progress:
    name = cluster.kafka.topics.transactions
    commits = cluster.commits(group, name, topic.with_leader, timeout_s)
    spans = cluster.spans(name, topic.with_leader, timeout_s)
    progress = Progress(commits={}, done={}, ends={})
    for committed in commits:
        span = spans[committed.partition]
        progress.commits[committed.partition] = committed.offset
        progress.done[committed.partition] = resume(committed, span, topic.identity).offset
        progress.ends[committed.partition] = span.end
    return progress


class Backlog:
    """Finds records that have waited for `overdue_s` while the group does nothing about them."""

    def __init__(self, overdue_s: float) -> None:
        self._overdue_s = overdue_s
        self._history: deque[tuple[float, Progress]] = deque()

    def note(self, progress: Progress, now: float) -> str | None:
        """Returns what is wrong, if anything is."""
        self._history.append((now, progress))
        while len(self._history) > 1 and now - self._history[1][0] >= self._overdue_s:
            self._history.popleft()
        then, earlier = self._history[0]
        if now - then < self._overdue_s:
            return None
        overdue = [
            partition
            for partition, lag in progress.lag.items()
            if lag and progress.done[partition] < earlier.ends.get(partition, 0)
        ]
        # A slow worker takes its partitions in turn, so one that moves excuses the others.
        is_catching_up = any(
            progress.commits[partition] != earlier.commits[partition] for partition in overdue
        )
        if not overdue or is_catching_up:
            return None
        return (
            f"Records are waiting in partitions {sorted(overdue)}, and the group has committed "
            f"none of them for {self._overdue_s:.0f} s."
        )
