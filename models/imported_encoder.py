"""Turns features into the inputs of a model that was trained elsewhere, as its own steps did."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Floats, Indices
from fraudcore.contract.categories import UNSEEN
from models.encoder import Encoder
from models.manifest import Input


@dataclass(frozen=True)
class ImportedEncoder(Encoder):
    layout: tuple[Input, ...]

    @property
    def inputs(self) -> list[str]:
        return [one.feature for one in self.layout]

    @cached_property
    def owners(self) -> Indices:
        return self._columns_of(self.inputs)

    def apply(self, features: Floats) -> Floats:
        x = features.take(self.owners, axis=1)
        if self._fills is not None:
            np.copyto(x, self._fills, where=np.isnan(x))
        if self._tables is not None:
            self._tables.look_up(x)
        return x

    @cached_property
    def _fills(self) -> Floats | None:
        fills = np.array([None if one.table else one.when_empty for one in self.layout], float)
        return None if np.isnan(fills).all() else fills

    @cached_property
    def _tables(self) -> "_Tables | None":
        by_place = {place: one for place, one in enumerate(self.layout) if one.table}
        return _Tables(by_place) if by_place else None


class _Tables:
    """All the inputs' tables, end to end. Each is followed by its input's value when empty."""

    def __init__(self, by_place: dict[int, Input]) -> None:
        tables = [
            np.array([*(one.table or ()), one.when_empty], float) for one in by_place.values()
        ]
        lengths = np.array([len(table) for table in tables], float)
        self._places = np.array(list(by_place))
        self._entries = np.concatenate(tables)
        self._when_empty = lengths.cumsum() - 1
        # A table of one entry takes no step for a code, so that every value finds that entry.
        self._steps = (lengths > 2).astype(float)
        self._code_0 = lengths.cumsum() - lengths - UNSEEN * self._steps

    def look_up(self, x: Floats) -> None:
        """Replaces the codes in `x` by their entries."""
        found = x.take(self._places, axis=1)
        found *= self._steps
        found += self._code_0
        # fmin passes over NaN.
        np.fmin(found, self._when_empty, out=found)
        x[:, self._places] = self._entries.take(found.astype(np.intp))
