"""The group's backlog, as the cluster reports it. Nothing that a worker believes goes into it."""

from collections import deque
from dataclasses import dataclass

from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.resuming import resume

_EXCUSED_PERIODS = 10


@dataclass(frozen=True)
class Progress:
    """How far the group is, in each partition that has a leader."""

    commits: Offsets
    done: Offsets
    """Where the group would go on from. Retention moves this too, so only a commit shows work."""
    stable_ends: Offsets
    """No worker may read past these until a producer's open transaction has ended."""
    ends: Offsets

    @property
    def lag(self) -> dict[int, int]:
        return {partition: end - self.done[partition] for partition, end in self.ends.items()}

    def short_of(self, ends: Offsets) -> list[int]:
        """Returns the partitions in which the group has yet to reach these earlier ends."""
        waiting = [partition for partition, lag in self.lag.items() if lag]
        return sorted(one for one in waiting if self.done[one] < ends.get(one, 0))


def read_progress(cluster: Cluster, group: str, topic: Topic, timeout_s: float) -> Progress:
    name = cluster.kafka.topics.transactions
    commits = cluster.commits(group, name, topic.with_leader, timeout_s)
    stable_ends = cluster.stable_ends(name, topic.with_leader, timeout_s)
    spans = cluster.spans(name, topic.with_leader, timeout_s)
    progress = Progress(commits={}, done={}, stable_ends=stable_ends, ends={})
    for committed in commits:
        span = spans[committed.partition]
        progress.commits[committed.partition] = committed.offset
        progress.done[committed.partition] = resume(committed, span, topic.identity).offset
        progress.ends[committed.partition] = span.end
    return progress


class _LookBack:
    """Remembers the progress of one period ago."""

    def __init__(self, period_s: float) -> None:
        self.period_s = period_s
        self._history: deque[tuple[float, Progress]] = deque()

    def swap(self, progress: Progress, now: float) -> Progress | None:
        """Takes the present progress, and returns the earlier one once a period has passed."""
        self._history.append((now, progress))
        while len(self._history) > 1 and now - self._history[1][0] >= self.period_s:
            self._history.popleft()
        then, earlier = self._history[0]
        return earlier if now - then >= self.period_s else None


class Backlog:
    """Finds records that have waited for `overdue_s` while the group does nothing about them.

    Two things excuse the wait, but only for ten times as long: a group that is catching up in
    other partitions, and a producer's transaction that is still open.
    """

    def __init__(self, overdue_s: float) -> None:
        self._recently = _LookBack(overdue_s)
        self._long_ago = _LookBack(_EXCUSED_PERIODS * overdue_s)

    def note(self, progress: Progress, now: float) -> str | None:
        """Returns what is wrong, if anything is."""
        recent = self._recently.swap(progress, now)
        old = self._long_ago.swap(progress, now)
        if old and (stuck := _unmoved(progress.short_of(old.ends), progress, old)):
            return _describe(stuck, progress, self._long_ago.period_s)
        if recent and (overdue := progress.short_of(recent.stable_ends)):
            # A slow worker takes its partitions in turn, so one that moves excuses the others.
            is_catching_up = _unmoved(overdue, progress, recent) != overdue
            if not is_catching_up:
                return _describe(overdue, progress, self._recently.period_s)
        return None


def _unmoved(partitions: list[int], progress: Progress, earlier: Progress) -> list[int]:
    return [one for one in partitions if progress.commits[one] == earlier.commits[one]]


def _describe(partitions: list[int], progress: Progress, waited_s: float) -> str:
    waiting = f"Records are waiting in partitions {partitions}"
    if all(progress.done[one] >= progress.stable_ends[one] for one in partitions):
        return f"{waiting}, behind a producer's transaction that has been open {waited_s:.0f} s."
    return f"{waiting}, and the group has committed none of them for {waited_s:.0f} s."
