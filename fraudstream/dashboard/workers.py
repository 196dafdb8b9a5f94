"""Works out from their commits how fast the workers score, and whether anything is wrong."""

import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from fraudcore.contract.messages import ModelIdentity
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.commit_metadata import Tally
from fraudstream.dashboard.offsets import TIMEOUT_S, Positions, behind

_HISTORY_POINTS = 120
# Commits come once a second, so a rate over a single interval would be jumpy.
_RATE_POINTS = 5
_ABSENT_FOR_S = 4
_STUCK_FOR_S = 15
_ASK_EVERY_S = 2
_RECORDS_JUDGED = 100
_FEWEST_REFUSED = 5


@dataclass(frozen=True)
class _Step:
    """What has happened between two looks."""

    took_s: float
    sent: int
    scored: int
    refused: int


class GroupActivity:
    def __init__(self, cluster: Cluster, group: str) -> None:
        self.models: list[tuple[str, ModelIdentity]] = []
        """Each model that the workers name in their commits, with its role."""
        self._cluster = cluster
        self._group = group
        self._last: tuple[float, Positions] | None = None
        self._tallies: dict[str, Tally] = {}
        self._steps: deque[_Step] = deque(maxlen=_RATE_POINTS)
        self._judged: deque[_Step] = deque()
        self._history: deque[dict[str, float | None]] = deque(maxlen=_HISTORY_POINTS)
        self._lag = 0
        self._is_present = True
        self._ask_at = 0.0
        self._present_at = self._flowing_at = time.monotonic()

    def note(self, positions: Positions) -> None:
        now = time.monotonic()
        topic = self._cluster.kafka.topics.transactions
        self._lag = behind(positions.committed, positions.ends(topic))
        named = (pair for note in positions.notes for pair in note.models.items())
        self.models = list(dict.fromkeys(named))
        scored, refused = self._take_tallies(positions)
        self._judge(_Step(0, 0, scored, refused))
        has_moved = False
        if self._last:
            last_at, last = self._last
            has_moved = positions.committed != last.committed
            sent = behind(last.ends(topic), positions.ends(topic))
            self._steps.append(_Step(now - last_at, sent, scored, refused))
            self._history.append(self._rates())
        self._last = (now, positions)
        if has_moved or not self._lag:
            self._flowing_at = now
        if now >= self._ask_at:
            self._ask_at = now + _ASK_EVERY_S
            # A cluster that cannot say leaves it to the lag to show that nobody is there.
            is_empty = self._cluster.is_group_empty(self._group, TIMEOUT_S)
            self._is_present = not is_empty
        if self._is_present:
            self._present_at = now

    def describe(self) -> dict[str, Any]:
        return {
            "is_present": self._is_present,
            "lag": self._lag,
            "history": list(self._history),
            "models": [{"role": role, **vars(model)} for role, model in self.models],
            "trouble": self._why_nothing_is_scored() or self._about_refusals(),
        }

    def _take_tallies(self, positions: Positions) -> tuple[int, int]:
        """Returns how many more were scored and refused. A quiet partition has an old tally."""
        scored = refused = 0
        for tally in (note.tally for note in positions.notes if note.tally):
            before = self._tallies.setdefault(tally.worker, Tally(tally.worker, 0, 0))
            if tally.scored >= before.scored and tally.refused >= before.refused:
                scored += tally.scored - before.scored
                refused += tally.refused - before.refused
                self._tallies[tally.worker] = tally
        return scored, refused

    def _rates(self) -> dict[str, float | None]:
        took_s = sum(step.took_s for step in self._steps)
        return {
            "arriving": sum(step.sent for step in self._steps) / took_s,
            "scored": sum(step.scored for step in self._steps) / took_s,
            "refused": sum(step.refused for step in self._steps) / took_s,
            "lag": self._lag,
        }

    def _judge(self, step: _Step) -> None:
        """Keeps the fewest of the latest steps that hold enough records to judge by."""
        if step.scored or step.refused:
            self._judged.append(step)
        while sum(one.scored + one.refused for one in list(self._judged)[1:]) >= _RECORDS_JUDGED:
            self._judged.popleft()

    def _why_nothing_is_scored(self) -> str | None:
        assert self._last
        now, _ = self._last
        waiting = f" Transactions waiting: {self._lag:,}." if self._lag else ""
        if now - self._present_at >= _ABSENT_FOR_S:
            advice = "" if self.models else " None has committed in it, so check --group."
            return f"Nothing is scoring: group {self._group} has no worker.{advice}{waiting}"
        if now - self._flowing_at >= _STUCK_FOR_S:
            return f"Nothing is scoring: group {self._group} has stopped committing.{waiting}"
        return None

    def _about_refusals(self) -> str | None:
        scored = sum(step.scored for step in self._judged)
        refused = sum(step.refused for step in self._judged)
        if refused < _FEWEST_REFUSED or refused <= scored:
            return None
        share = "All" if not scored else "Most"
        return f"{share} of the latest records were refused. `fraudstream dead-letters` says why."
