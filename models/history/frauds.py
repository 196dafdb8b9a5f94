"""The frauds that are known, by merchant, card or another field, and from when each was known."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

from fraudcore.contract.arrays import Floats, Words
from fraudcore.contract.labels import in_force
from fraudcore.errors import BadRecordError
from models.history.kernels import windows
from models.history.label_coverage import LabelCoverage
from models.history.plans import Plan

COUNTS_AFTER_S = 60.0
"""A label counts from this long after it was known, which gives it time to reach every worker."""
_MOST_FOR_AN_ID = 32


class KnownLabel(NamedTuple):
    """What one label says."""

    known_at: float
    is_fraud: bool
    amount: float
    keys: tuple[int, ...]
    """It has a token for each of the fields. A label that does not give one has 0, or NaN."""
    is_review: bool = False


class KnownFrauds:
    def __init__(self, fields: Sequence[str]) -> None:
        self.coverage = LabelCoverage()
        self._stores = {name: windows.Store(1, math.inf) for name in fields}
        self._verdicts: dict[int, list[KnownLabel]] = {}

    def learn(self, id_: int, verdict: KnownLabel) -> KnownLabel:
        """Labels may come in any order. Returns the one that now stands last for this id."""
        verdicts = self._verdicts.setdefault(id_, [])
        if len(verdicts) == _MOST_FOR_AN_ID:
            raise BadRecordError("bad_id", f"Its id has had {_MOST_FOR_AN_ID} labels already.")
        was_fraud = any(earlier.is_fraud for earlier in verdicts)
        for earlier in _filled_in(verdicts):
            self._put(id_, earlier, replaced_at=-math.inf)
        # Of two labels from one moment, the one that comes last stands.
        place = bisect.bisect(verdicts, verdict.known_at, key=lambda one: one.known_at)
        if place and _replaces_at_the_same_moment(verdicts[place - 1], verdict):
            verdicts[place - 1] = _filled_in([verdicts[place - 1], verdict])[-1]
        else:
            verdicts.insert(place, verdict)
        verdicts[:] = in_force(verdicts)

        filled = _filled_in(verdicts)
        ends = [one.known_at + COUNTS_AFTER_S for one in filled[1:]] + [math.inf]
        for one, end in zip(filled, ends, strict=True):
            self._put(id_, one, replaced_at=end)
        if verdict.is_fraud and not was_fraud and all(filled[-1].keys):
            self.coverage.note_fraud(verdict.known_at)
        return filled[-1]

    def measure(self, field: str, keys: Words, times: Floats, plan: Plan, table: Floats) -> None:
        """Writes into each transaction's row of `table`. One with no key is passed over."""
        self._stores[field].measure_frauds(keys, times, plan, table, table.shape[1])

    def _put(self, id_: int, verdict: KnownLabel, replaced_at: float) -> None:
        counts_from = verdict.known_at + COUNTS_AFTER_S
        for store, key in zip(self._stores.values(), verdict.keys, strict=True):
            if verdict.is_fraud and key:
                store.put_fraud(key, id_, counts_from, verdict.amount, replaced_at)


def _replaces_at_the_same_moment(earlier: KnownLabel, later: KnownLabel) -> bool:
    return earlier.known_at == later.known_at and (earlier.is_review or not later.is_review)


def _filled_in(verdicts: list[KnownLabel]) -> list[KnownLabel]:
    """A label that leaves out the amount or a field takes it from the label before."""
    filled = verdicts[:1]
    for verdict in verdicts[1:]:
        before = filled[-1]
        amount = before.amount if math.isnan(verdict.amount) else verdict.amount
        keys = tuple(own or earlier for own, earlier in zip(verdict.keys, before.keys, strict=True))
        filled.append(verdict._replace(amount=amount, keys=keys))
    return filled
