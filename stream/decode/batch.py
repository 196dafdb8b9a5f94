"""A batch of transactions, as columns. Bad records come beside the good ones."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from confluent_kafka import Message

from fraudcore.contract.arrays import Flags, Floats, Words
from fraudcore.contract.dead_letters import origin_id
from fraudcore.contract.messages import Record
from fraudcore.contract.numbers import Notation
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError
from models.history.cards import Outcomes

Refusal = tuple[Record, BadRecordError]
Errors = dict[int, BadRecordError]
"""The first thing that is wrong with each bad row."""


@dataclass(frozen=True)
class HistoryFindings:
    """What the history step has found out about each row, beside its features."""

    is_whole: Flags
    tokens: dict[str, Words]
    """It has a column for each of the schema's keys."""
    outcomes: Outcomes | None

    def only(self, rows: list[int]) -> "HistoryFindings":
        return HistoryFindings(
            is_whole=self.is_whole[rows],
            tokens={name: column[rows] for name, column in self.tokens.items()},
            outcomes=self.outcomes and Outcomes(self.outcomes.table[rows]),
        )


@dataclass(frozen=True)
class Batch:
    """The columns line up with `records`, and hold only what can be scored."""

    schema: Schema
    records: Sequence[Record]
    own_ids: list[str]
    """A record that brings no id has an empty one here."""
    features: Floats
    fields: dict[str, list[Any]]
    """The values, as they came, of categories and of the fields that alerts report."""
    notation: Notation
    """This reads a field that is a number."""
    refused: list[Refusal]
    times: Floats
    amounts: Floats
    """These two are read only for a schema with derived features. Otherwise they are NaN."""
    keys: dict[str, list[str]] = field(default_factory=dict)
    findings: HistoryFindings | None = None

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def ids(self) -> list[str]:
        """Making an id takes time, so this waits until every one is needed."""
        if all(self.own_ids):
            return self.own_ids
        pairs = zip(self.own_ids, self.records, strict=True)
        return [own or origin_id(record) for own, record in pairs]

    @cached_property
    def partitions(self) -> Words:
        return np.fromiter(map(Message.partition, self._messages), np.uint64, len(self))

    @cached_property
    def offsets(self) -> Words:
        return np.fromiter(map(Message.offset, self._messages), np.uint64, len(self))

    @property
    def _messages(self) -> Sequence[Message]:
        return cast(Sequence[Message], self.records)

    def without(self, errors: Errors) -> "Batch":
        kept = [row for row in range(len(self)) if row not in errors]
        refused = [(self.records[row], errors[row]) for row in sorted(errors)]
        return replace(self.only(kept), refused=self.refused + refused)

    def only(self, rows: list[int]) -> "Batch":
        return replace(
            self,
            records=[self.records[row] for row in rows],
            own_ids=[self.own_ids[row] for row in rows],
            features=self.features[rows],
            fields={name: [values[row] for row in rows] for name, values in self.fields.items()},
            times=self.times[rows],
            amounts=self.amounts[rows],
            keys={name: [texts[row] for row in rows] for name, texts in self.keys.items()},
            findings=self.findings and self.findings.only(rows),
        )
