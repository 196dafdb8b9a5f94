"""What a compiled rule is made of. Equal parts compare equal, so each is worked out only once.

A condition marks the rows for which it is surely true. With an empty value it is not, and neither
is its opposite. So `not` is no part of its own: the compiler asks for the opposite condition.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Words
from fraudcore.contract.rule_values import UNREADABLE


class Column(NamedTuple):
    """A column of numbers has NaN for an empty one. A column of texts has their codes."""

    name: str
    is_text: bool = False


SCORES = Column("")


@dataclass(frozen=True)
class Constant:
    value: float | int
    """An integer is the code of a text."""


@dataclass(frozen=True)
class Apply:
    """The operation takes whole columns. If it gives flags, this is a condition."""

    operation: Callable[..., Any]
    operands: tuple["Operand", ...]


@dataclass(frozen=True)
class Join:
    """The `and` or the `or` of some conditions."""

    needs_all: bool
    parts: frozenset["Condition"]


Operand = Column | Constant | Apply
Condition = Apply | Join

NEVER = Join(needs_all=False, parts=frozenset())


def apply(operation: Callable[..., Any], *operands: Operand) -> Apply:
    return Apply(operation, operands)


def join(conditions: Iterable[Condition], *, needs_all: bool) -> Condition:
    """`(a or b) or c` becomes one join, which takes one step."""
    parts: set[Condition] = set()
    for condition in conditions:
        if isinstance(condition, Join) and condition.needs_all == needs_all:
            parts |= condition.parts
        else:
            parts.add(condition)
    return parts.pop() if len(parts) == 1 else Join(needs_all, frozenset(parts))


def divide(above: Floats, below: Floats) -> Floats:
    """A division by zero gives an empty value."""
    return np.where(below == 0, np.nan, above / below)


def numbers_differ(left: Floats, right: Floats) -> Flags:
    return (left < right) | (left > right)


def is_number(numbers: Floats) -> Flags:
    return ~np.isnan(numbers)


def is_text(codes: Words) -> Flags:
    return codes > UNREADABLE


def is_empty_text(codes: Words) -> Flags:
    return codes < UNREADABLE


def is_filled_text(codes: Words) -> Flags:
    """Something nested is no text, and yet it is there."""
    return codes >= UNREADABLE
