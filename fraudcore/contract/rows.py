"""A table's rows, once they have been read by a schema."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Indices, Objects, Words
from fraudcore.contract.rule_values import RuleFields, RuleValues


class Report(NamedTuple):
    """What one label says of a row, from the time when it was known."""

    known_at: float
    """It is NaN if the label does not say."""
    is_fraud: bool


@dataclass(frozen=True)
class Rows:
    """Transactions, one array entry each."""

    numbers: Indices
    """Each row's place in the file, counted from 0."""
    features: Floats
    times: Floats
    """Times are in seconds. One that was not needed, and could not be read, is NaN."""
    amounts: Floats
    """An amount is NaN where the row has none."""
    labels: Flags | None
    ids: Objects | None = None
    written_times: Objects | None = None
    """The times as a message writes them. None means that it writes `times`."""
    texts: Objects | None = None
    """A column for each categorical feature, then one for each carried column."""
    keys: Objects | None = None
    """A column for each of the schema's keys."""
    rule_numbers: Floats | None = None
    rule_texts: Words | None = None
    """These have a column for each of the `RuleFields` that the rows were read with."""
    reports: Objects | None = None
    """With a --labels file, each row has None or a list of reports, of which the last stands."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | Indices | Flags) -> Self:
        selected = {name: array[which] for name, array in self._arrays().items()}
        return replace(self, **selected)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        joined: dict[str, Any] = {}
        for name in parts[0]._arrays():
            joined[name] = np.concatenate([getattr(part, name) for part in parts])
        return replace(parts[0], **joined)

    def each_report(self, delay_s: float) -> Iterator[tuple[int, Report]]:
        """Yields each with its row's place. One with no date is known `delay_s` after its row."""
        for place in np.flatnonzero(self.is_reported).tolist():
            by_default = Report(float(self.times[place]) + delay_s, is_fraud=True)
            latest = -math.inf
            for known_at, is_fraud in [by_default] if self.reports is None else self.reports[place]:
                if math.isnan(known_at):
                    # It stands last, so it cannot be known before a label that it replaces.
                    known_at = max(by_default.known_at, latest)
                latest = known_at
                yield place, Report(known_at, is_fraud)

    def as_known_at(self, moment: float) -> Self:
        """Returns the rows with the labels that stood then. An undated label always has."""
        if self.reports is None:
            return self
        frauds = np.zeros(len(self), bool)
        for place, report in self.each_report(delay_s=-math.inf):
            if report.known_at <= moment:
                frauds[place] = report.is_fraud
        return replace(self, labels=frauds)

    @property
    def is_reported(self) -> Flags:
        return self.frauds if self.reports is None else self.reports.astype(bool)

    def key_texts(self, names: Sequence[str]) -> dict[str, list[str]]:
        """`names` are the schema's keys."""
        columns = [] if self.keys is None else self.keys.T.tolist()
        return dict(zip(names, columns, strict=True))

    def rule_values(self, fields: RuleFields) -> RuleValues:
        numbers = [] if self.rule_numbers is None else list(self.rule_numbers.T)
        texts = [] if self.rule_texts is None else list(self.rule_texts.T)
        return RuleValues(
            numbers=dict(zip(fields.numbers, numbers, strict=True)),
            texts=dict(zip(fields.texts, texts, strict=True)),
        )

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    @property
    def values(self) -> Floats:
        """The money at stake in each. A refund counts as much as a payment of its size."""
        return np.abs(np.nan_to_num(self.amounts))

    @property
    def has_both_classes(self) -> bool:
        return self.labels is not None and 0 < self.labels.sum() < len(self)

    @property
    def frauds(self) -> Flags:
        """The labels, for a caller that knows that these rows have them."""
        assert self.labels is not None
        return self.labels
