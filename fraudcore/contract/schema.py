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
"""The code of a category that the model was not trained on."""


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
        """For each categorical feature, each category's code by its spelling and normalised."""
        codes: dict[str, dict[str, float]] = {}
        for name, categories in self.categories.items():
            codes[name] = {}
            for code, category in enumerate(categories):
                codes[name][category] = float(code)
                codes[name][normalise(category)] = float(code)
        return codes

    @cached_property
    def readings(self) -> tuple[tuple[bool, dict[str | None, float]], ...]:
        """For each feature, whether it is a number, and the value of each known text or null.

        The decoder's C code reads these, so that it need not call back for the common cases.
        """
        readings = []
        for name in self.features:
            known_values: dict[str | None, float] = {}
            for text, code in self.codes.get(name, {}).items():
                known_values[text] = code
            if name in self.optional:
                known_values[None] = math.nan
                known_values[""] = math.nan
            is_number = name not in self.categories
            readings.append((is_number, known_values))
        return tuple(readings)

    def code(self, name: str, text: str) -> float:
        if not text.strip():
            return math.nan
        return self.codes[name].get(normalise(text), UNSEEN)


@dataclass(frozen=True)
class Rows:
    """Transactions, one array entry each."""

    numbers: Indices
    """Each row's place in the file, counted from 0."""
    features: Floats
    times: Floats
    """Times are in seconds."""
    amounts: Floats
    """An amount is NaN where the row has none."""
    labels: Flags | None
    ids: Objects | None = None
    written_times: Objects | None = None
    """The times as a message writes them. None means that it writes `times`."""
    texts: Objects | None = None
    """A column for each categorical feature, then one for each carried column."""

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

    def _arrays(self) -> dict[str, Any]:
        return {name: array for name, array in vars(self).items() if array is not None}

    @property
    def frauds(self) -> Flags:
        """The labels, for a caller that knows that these rows have them."""
        assert self.labels is not None
        return self.labels
