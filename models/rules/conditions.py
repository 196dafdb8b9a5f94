"""The steps that rules are made of. Each is a function that works on whole columns.

A condition marks the rows for which it is surely true. With an empty value it is not, and neither
is its opposite. So `not` is no step of its own: the compiler asks for the opposite condition.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Words
from fraudcore.contract.rule_values import UNREADABLE
from models.rules.lists import ValueList

_UNREADABLE = np.array(UNREADABLE, np.uint64)


@dataclass(frozen=True)
class Columns:
    scores: Floats
    numbers: dict[str, Floats]
    """An empty one is NaN."""
    texts: dict[str, Words]


Number = Callable[[Columns], Floats]
Text = Callable[[Columns], Words]
Condition = Callable[[Columns], Flags]
Step = Callable[[Columns], Any]


def constant(value: float) -> Number:
    # NumPy takes an array more quickly than a float, which it would have to convert each time.
    array = np.array(value, np.float64)
    return lambda _: array


def score(columns: Columns) -> Floats:
    return columns.scores


def number_column(name: str) -> Number:
    return lambda columns: columns.numbers[name]


def text_column(name: str) -> Text:
    return lambda columns: columns.texts[name]


def of_one(operation: Callable[[Any], Any], operand: Step) -> Step:
    return lambda columns: operation(operand(columns))


def of_two(operation: Callable[[Any, Any], Any], left: Step, right: Step) -> Step:
    return lambda columns: operation(left(columns), right(columns))


def all_of(conditions: Sequence[Condition]) -> Condition:
    first, *others = conditions

    def holds(columns: Columns) -> Flags:
        flags = first(columns)
        for condition in others:
            if not np.count_nonzero(flags):
                break
            flags = flags & condition(columns)
        return flags

    return holds


def any_of(conditions: Sequence[Condition]) -> Condition:
    first, *others = conditions

    def holds(columns: Columns) -> Flags:
        flags = first(columns)
        for condition in others:
            flags = flags | condition(columns)
        return flags

    return holds


def divide(above: Floats, below: Floats) -> Floats:
    """A division by zero gives an empty value."""
    return np.where(below == 0, np.nan, above / below)


def numbers_differ(left: Floats, right: Floats) -> Flags:
    return (left < right) | (left > right)


def texts_are_equal(left: Words, right: Words) -> Flags:
    return np.asarray((left == right) & is_text(left))


def texts_differ(left: Words, right: Words) -> Flags:
    return np.asarray((left != right) & is_text(left) & is_text(right))


def is_number(numbers: Floats) -> Flags:
    return np.asarray(numbers == numbers)


def is_text(codes: Words) -> Flags:
    return codes > _UNREADABLE


def is_empty_text(codes: Words) -> Flags:
    return codes < _UNREADABLE


def is_filled_text(codes: Words) -> Flags:
    """Something nested is no text, and yet it is there."""
    return codes >= _UNREADABLE


def among(options: Floats | Words | ValueList) -> Callable[[Any], Flags]:
    if isinstance(options, ValueList):
        return options.has
    column = options[:, None]
    return lambda values: np.logical_or.reduce(values == column)


def outside(
    options: Floats | Words | ValueList, is_known: Callable[[Any], Flags]
) -> Callable[[Any], Flags]:
    is_among = among(options)
    return lambda values: is_known(values) & ~is_among(values)
