"""Which of a transaction's fields a model reads, and what each one is."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Flags
from fraudcore.contract.categories import Codes
from fraudcore.contract.derived import Derived
from fraudcore.contract.times import TimeStyle

_LEAST_LATENESS_S = 86_400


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
    card: str | None = None
    merchant: str | None = None
    derived: tuple[Derived, ...] = ()
    optional_keys: tuple[str, ...] = ()
    label_delay_s: float | None = None
    """In a file, a label is known this long after its transaction."""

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

    @cached_property
    def derived_names(self) -> tuple[str, ...]:
        """The model reads these after the features that a record brings."""
        return tuple(one.name for one in self.derived if not one.hidden)

    @cached_property
    def inputs(self) -> "Schema":
        """The same schema as the model sees it, with the derived features among the others."""
        optional = list(self.optional)
        for one in self.derived:
            key = self.card if one.is_of_the_card else one.frauds_by
            if not one.hidden and (one.may_be_empty or key in self.optional_keys):
                optional.append(one.name)
        features = self.features + self.derived_names
        return replace(self, features=features, optional=tuple(optional))

    @cached_property
    def of_records(self) -> "Schema":
        """This undoes `inputs`."""
        features = tuple(name for name in self.features if name not in self.derived_names)
        optional = tuple(name for name in self.optional if name in features)
        return replace(self, features=features, optional=optional)

    @cached_property
    def compared(self) -> tuple[str, ...]:
        """The fields that a card's history keeps of each transaction."""
        return tuple(dict.fromkeys(one.field for one in self.derived if one.field))

    @cached_property
    def frauds_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(one.frauds_by for one in self.derived if one.frauds_by))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Every field that history compares. The card comes first, if there is one."""
        names = (self.card, self.merchant, *self.frauds_by, *self.compared)
        return tuple(dict.fromkeys(filter(None, names)))

    @cached_property
    def needed_amount(self) -> str | None:
        """The amount's name, if history keeps it or a ratio reads it. It need not be a feature."""
        in_ratios = {name for one in self.derived for name in one.ratio or ()}
        return self.amount if self.keys or self.amount in in_ratios else None

    @cached_property
    def has_card_history(self) -> bool:
        return any(one.is_of_the_card for one in self.derived)

    @cached_property
    def span_s(self) -> float:
        """The length of the longest window."""
        return max((one.window_s or 0.0 for one in self.derived), default=0.0)

    @property
    def keep_s(self) -> float:
        """History is kept for longer than the span, so that a late transaction finds all of it."""
        return self.span_s + max(self.span_s / 4, _LEAST_LATENESS_S)
