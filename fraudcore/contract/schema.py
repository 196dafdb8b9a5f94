"""Which columns of a table mean what, and rows that have been read accordingly."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Objects = NDArray[np.object_]

LARGEST_NUMBER = float(np.finfo(np.float32).max)
"""Models compute on float32 inputs, so a number beyond this is refused, in files and records."""
EMPTY_WORDS = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none"))
"""How an absent number is written. A category is absent only when blank: NA is a country."""
UNSEEN = -1.0


def normalise(name: str) -> str:
    """The form in which names and categories are compared."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Schema:
    """The columns that a model reads. Messages use the same names as files.

    A feature is held as one float: a number, a category's place in its list (or UNSEEN), or NaN
    where an `optional` one is empty.
    """

    features: tuple[str, ...]
    time: str | None = "Time"
    amount: str | None = "Amount"
    label: str | None = "Class"
    id: str | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    optional: tuple[str, ...] = ()

    @cached_property
    def numeric(self) -> tuple[str, ...]:
        return tuple(name for name in self.features if name not in self.categories)

    @cached_property
    def codes(self) -> dict[str, dict[str, float]]:
        """Each category under its own spelling, and folded."""
        return {
            name: {
                key: float(i) for i, value in enumerate(values) for key in (value, normalise(value))
            }
            for name, values in self.categories.items()
        }

    @cached_property
    def readings(self) -> tuple[tuple[bool, dict[str | None, float]], ...]:
        """For each feature: whether it is a number, and what exact text, or null, stands for."""
        empty: dict[str | None, float] = {None: math.nan, "": math.nan}
        return tuple(
            (
                name not in self.categories,
                {**self.codes.get(name, {}), **(empty if name in self.optional else {})},
            )
            for name in self.features
        )

    def code(self, name: str, text: str) -> float:
        return self.codes[name].get(normalise(text), UNSEEN) if text.strip() else math.nan


@dataclass(frozen=True)
class Rows:
    """Transactions, one array entry each."""

    numbers: Indices
    """Places in the file, counted from 0."""
    features: Floats
    times: Floats
    """In seconds."""
    amounts: Floats
    """NaN where there is none."""
    labels: Flags | None
    ids: Objects | None = None
    written_times: Objects | None = None
    """As a message gives them, if that is not as `times`."""
    texts: Objects | None = None
    """A column for each categorical feature, then one for each carried column."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | Indices | Flags) -> Self:
        arrays: dict[str, Any] = vars(self)
        return replace(self, **{name: a[which] for name, a in arrays.items() if a is not None})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        names = [name for name, a in vars(parts[0]).items() if a is not None]
        joined: dict[str, Any] = {n: np.concatenate([vars(p)[n] for p in parts]) for n in names}
        return replace(parts[0], **joined)

    @property
    def frauds(self) -> Flags:
        """The labels of rows that are known to have them."""
        assert self.labels is not None
        return self.labels
