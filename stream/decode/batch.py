"""A batch of transactions, as columns. Bad records come beside the good ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fraudcore.contract.arrays import Floats
from fraudcore.contract.dead_letters import origin_id
from fraudcore.contract.messages import Record
from fraudcore.contract.numbers import Notation
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError

Refusal = tuple[Record, BadRecordError]
Errors = dict[int, BadRecordError]
"""The first thing that is wrong with each bad row."""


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

    def __len__(self) -> int:
        return len(self.records)

    def id_of(self, row: int) -> str:
        return self.own_ids[row] or origin_id(self.records[row])

    @cached_property
    def ids(self) -> list[str]:
        """Making an id takes time, so this waits until every one is needed."""
        if all(self.own_ids):
            return self.own_ids
        return [self.id_of(row) for row in range(len(self))]

    def without(self, errors: Errors) -> "Batch":
        kept = [row for row in range(len(self)) if row not in errors]
        refused = [(self.records[row], errors[row]) for row in sorted(errors)]
        return Batch(
            schema=self.schema,
            records=[self.records[row] for row in kept],
            own_ids=[self.own_ids[row] for row in kept],
            features=self.features[kept],
            fields={name: [values[row] for row in kept] for name, values in self.fields.items()},
            notation=self.notation,
            refused=self.refused + refused,
        )
