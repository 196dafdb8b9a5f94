"""Matches alerts with labels, and counts only the outcomes that are certain."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

MOST_CASES = 50_000


@dataclass(slots=True)
class Case:
    """A transaction that was alerted on, or labelled."""

    first_at: float
    last_at: float
    transaction_time: float | None
    amount: float = 0.0
    synthetic: bool = False
    live: bool = False
    shadow: bool = False
    fraud: bool = False


class Cases:
    """Times are Kafka timestamps, in seconds. Alerts and labels must be read from `since` on."""

    def __init__(self, since: float, label_delay_s: float) -> None:
        self.label_delay_s = label_delay_s
        self.settled_through = -math.inf
        """All that was sent by this moment is scored, and its alerts and labels are noted."""
        self.trained_until = -math.inf
        self._since = since
        self._last_label_at = -math.inf
        self._shadow_since = math.inf
        self._cases: dict[str, Case] = {}

    def note_alert(self, id_: str, role: str, seen: Case) -> bool:
        """`seen.first_at` is when the transaction was sent. False if the alert is a repeat."""
        case = self._merge(id_, seen)
        is_new = not getattr(case, role)
        setattr(case, role, True)
        self._note_start_of_shadow(case)
        return is_new

    def note_label(self, id_: str, seen: Case) -> None:
        case = self._merge(id_, seen)
        case.fraud = seen.fraud
        self._note_start_of_shadow(case)
        self._last_label_at = max(self._last_label_at, seen.first_at)

    def outcome(self, id_: str) -> str | None:
        """Returns None where there is nothing to say."""
        case = self._cases.get(id_)
        return self._outcome(case) if case and self._labelled else None

    def forget_before(self, moment: float) -> None:
        """Also forgets the oldest cases past MOST_CASES, and narrows the period to match."""
        if len(self._cases) > MOST_CASES:
            moments = sorted(case.first_at for case in self._cases.values())
            kept = MOST_CASES * 9 // 10
            moment = max(moment, moments[-kept] + 0.001)
        self._since = max(self._since, moment)
        self._cases = {k: case for k, case in self._cases.items() if case.last_at >= self._since}

    def summary(self) -> dict[str, Any]:
        counts: Counter[str | None] = Counter()
        value: dict[str | None, float] = {"caught": 0.0, "missed": 0.0}
        for case in self._cases.values():
            outcome = self._outcome(case)
            counts[outcome] += 1
            if outcome in value:
                value[outcome] += case.amount
        figures = {
            name: counts[name] for name in ("caught", "missed", "false", "pending", "training")
        }
        return {
            "since": self._counts_from,
            "label_delay_s": self.label_delay_s,
            "synthetic": any(case.synthetic for case in self._cases.values()),
            "figures": {**figures, "value": value} if self._labelled else None,
            "shadow": self._compare_models(),
        }

    @property
    def _counts_from(self) -> float:
        """Before this, a label's alert may lie in the part of the topic that was not read."""
        return self._since + self.label_delay_s

    @property
    def _labelled(self) -> bool:
        return self._last_label_at >= self._since

    def _is_settled(self, case: Case) -> bool:
        return case.first_at + self.label_delay_s <= self.settled_through

    def _was_trained_on(self, case: Case) -> bool:
        return case.transaction_time is not None and case.transaction_time <= self.trained_until

    def _outcome(self, case: Case) -> str | None:
        if case.first_at < self._counts_from or not (case.live or case.fraud):
            return None
        if self._was_trained_on(case):
            return "training"
        if not self._is_settled(case):
            return "pending"
        if not case.fraud:
            return "false"
        return "caught" if case.live else "missed"

    def _compare_models(self) -> dict[str, Any] | None:
        """Counts from the shadow's first alert, so that both have seen the same traffic."""
        if self._shadow_since == math.inf:
            return None
        since = max(self._shadow_since, self._counts_from)
        cases = [c for c in self._cases.values() if c.first_at >= since and self._is_settled(c)]
        judged = [case for case in cases if not self._was_trained_on(case)]

        def figures(role: str, other: str) -> dict[str, int | None]:
            frauds = [case.fraud for case in judged if getattr(case, role)]
            return {
                "alerts": sum(getattr(case, role) for case in cases),
                "alone": sum(getattr(case, role) and not getattr(case, other) for case in cases),
                "caught": frauds.count(True) if self._labelled else None,
                "false": frauds.count(False) if self._labelled else None,
            }

        return {"live": figures("live", "shadow"), "shadow": figures("shadow", "live")}

    def _note_start_of_shadow(self, case: Case) -> None:
        """A label may be sent before its transaction, which makes the case that much older."""
        if case.shadow:
            self._shadow_since = min(self._shadow_since, case.first_at)

    def _merge(self, id_: str, seen: Case) -> Case:
        case = self._cases.setdefault(id_, seen)
        case.first_at = min(case.first_at, seen.first_at)
        case.last_at = max(case.last_at, seen.last_at)
        case.amount = case.amount or seen.amount
        if case.transaction_time is None:
            case.transaction_time = seen.transaction_time
        return case
