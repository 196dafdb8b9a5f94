"""Which of a transaction's fields a model reads, and what each one is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Flags
from fraudcore.contract.categories import Codes
from fraudcore.contract.times import TimeStyle


@dataclass(frozen=True)
class Schema:
    """Records use the same names as files.

    A feature is held as one float: a number, a category's place in its list (or UNSEEN), or NaN
    where an `optional` one is empty. A field with a role need not be a feature.
    """

    features: tuple[str, ...]
    time: str | None = "Time"
    """A time in several columns has all their names, with commas between."""
    amount: str | None = "Amount"
    label: str | None = "Class"
    id: str | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    """These numbers were only ever 0 or 1, so they may be written as true or false too."""
    currencies: tuple[str, ...] = ()
    """The signs and codes that stood beside the training file's numbers."""
    time_style: TimeStyle = field(default_factory=TimeStyle)
    fraud_value: str | None = None
    """The label's word for fraud, if it is none of the usual ones."""

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        return tuple(name for name in self.features if name not in self.categories)

    @cached_property
    def codes(self) -> dict[str, Codes]:
        return {
            name: Codes(categories, optional=name in self.optional)
            for name, categories in self.categories.items()
        }

    @cached_property
    def may_be_empty(self) -> Flags:
        """It has an entry for each feature."""
        optional = set(self.optional)
        return np.array([name in optional for name in self.features])
