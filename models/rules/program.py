"""Evaluates many conditions at once, in a number of steps that hardly grows with theirs.

A worker that keeps up has batches of a few rows, and then each NumPy call costs more than its work.
So every condition gets a row in one table, and like conditions are filled in by one call: first the
comparisons, and then the joins, from the innermost out.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Flags, Indices
from models.rules.conditions import NEVER, Apply, Column, Condition, Constant, Join, Operand

Columns = Mapping[Column, Any]
Step = Callable[[Columns, Flags], Flags]
"""Given the columns and the table so far, it returns some more of the table's rows."""

_CELLS_AT_ONCE = 4_000_000


class Program:
    def __init__(self, conditions: Sequence[Condition]) -> None:
        depths: dict[Condition, int] = {NEVER: 0}
        for condition in conditions:
            _note_depth(condition, depths)
        groups: dict[object, list[Any]] = defaultdict(list)
        for condition in sorted(depths, key=depths.__getitem__)[1:]:
            groups[depths[condition], _likeness(condition)].append(condition)

        self._places: dict[Condition, int] = {NEVER: 0}
        self._steps: list[tuple[slice, Step]] = []
        for group in groups.values():
            first = len(self._places)
            step = self._joins(group) if isinstance(group[0], Join) else _comparisons(group)
            self._steps.append((slice(first, first + len(group)), step))
            self._places.update((one, place) for place, one in enumerate(group, first))
        self._results = np.array([self._places[one] for one in conditions], np.intp)

    def run(self, columns: Columns, count: int) -> Flags:
        """Returns a row for each of the conditions, and a column for each of `count` rows."""
        at_once = max(1, _CELLS_AT_ONCE // len(self._places))
        if count <= at_once:
            return self._run(columns, count)
        results = []
        for first in range(0, count, at_once):
            part = {key: values[first : first + at_once] for key, values in columns.items()}
            results.append(self._run(part, min(at_once, count - first)))
        return np.hstack(results)

    def _run(self, columns: Columns, count: int) -> Flags:
        table = np.zeros((len(self._places), count), bool)
        with np.errstate(all="ignore"):
            for rows, step in self._steps:
                table[rows] = step(columns, table)
        return table.take(self._results, axis=0)

    def _joins(self, group: list[Join]) -> Step:
        # A join with fewer parts than the others repeats its own, which changes nothing.
        width = max(len(one.parts) for one in group)
        places = [np.resize([self._places[part] for part in one.parts], width) for one in group]
        reduce = np.logical_and.reduce if group[0].needs_all else np.logical_or.reduce
        return partial(_join, reduce, np.column_stack(places))


def _join(reduce: Callable[[Flags], Flags], places: Indices, _: Columns, table: Flags) -> Flags:
    return reduce(table.take(places, axis=0))


def _note_depth(condition: Condition, depths: dict[Condition, int]) -> int:
    if condition not in depths:
        parts = condition.parts if isinstance(condition, Join) else ()
        depths[condition] = 1 + max((_note_depth(part, depths) for part in parts), default=0)
    return depths[condition]


def _likeness(condition: Condition) -> object:
    """Conditions for which this is equal can be worked out together."""
    match condition:
        case Join(needs_all, parts):
            return needs_all, len(parts).bit_length() // 3
        case Apply(operation, (left, Constant())):
            return operation, left
    return condition


def _comparisons(group: list[Apply]) -> Step:
    match group[0]:
        case Apply(operation, (left, Constant())):
            values = [one.operands[1].value for one in group]  # type: ignore[union-attr]
            constants = _as_array(values)[:, None]
            find_left = _finder(left)
            return lambda columns, _: operation(find_left(columns), constants)
    find = _finder(group[0])
    return lambda columns, _: find(columns)


def _finder(operand: Operand) -> Callable[[Columns], Any]:
    """Returns a function that works the operand out."""
    if isinstance(operand, Column):
        return itemgetter(operand)
    if isinstance(operand, Constant):
        [value] = _as_array([operand.value])
        return lambda _: value
    finders = list(map(_finder, operand.operands))
    return lambda columns: operand.operation(*[find(columns) for find in finders])


def _as_array(values: list[float | int]) -> Any:
    return np.array(values, np.uint64 if type(values[0]) is int else np.float64)
