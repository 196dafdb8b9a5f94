"""Turns features into the plain numbers that an engine takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Floats, Indices
from fraudcore.contract.schema import Schema


@dataclass(frozen=True)
class Encoder:
    """Lays out an engine's inputs in three groups.

    1. Each numeric feature, with its `usual` value where it is empty.
    2. A 0 or 1 for each category of each feature, so that an unseen category is all 0.
    3. A 0 or 1 for each optional feature, which says that it was empty.
    """

    schema: Schema
    usual: Floats
    """For each feature, this is the training rows' median or their commonest category."""

    @property
    def inputs(self) -> list[str]:
        names = list(self.schema.numeric)
        for name, categories in self.schema.categories.items():
            names += [f"{name}={category}" for category in categories]
        names += [f"{name} is empty" for name in self.schema.optional]
        return names

    @cached_property
    def owners(self) -> Indices:
        """The column of the feature that each input is made from."""
        names = list(self.schema.numeric)
        for name, categories in self.schema.categories.items():
            names += [name] * len(categories)
        return self._columns_of([*names, *self.schema.optional])

    def apply(self, features: Floats) -> Floats:
        schema = self.schema
        if not (schema.categories or schema.optional):
            return features
        first_category = len(schema.numeric)
        first_flag = len(self.owners) - len(schema.optional)
        x = features.take(self.owners, axis=1)
        numbers = x[:, :first_category]
        codes = x[:, first_category:first_flag]
        flags = x[:, first_flag:]
        np.copyto(numbers, self._usual_numbers, where=np.isnan(numbers))
        codes[:] = codes == self._codes
        flags[:] = np.isnan(flags)
        return x

    @cached_property
    def _usual_numbers(self) -> Floats:
        return self.usual[self._columns_of(self.schema.numeric)]

    @cached_property
    def _codes(self) -> Floats:
        """The code that each input of the second group stands for."""
        sizes = map(len, self.schema.categories.values())
        return np.array([code for size in sizes for code in range(size)], float)

    def _columns_of(self, names: Sequence[str]) -> Indices:
        return np.array([self.schema.features.index(name) for name in names], np.intp)
