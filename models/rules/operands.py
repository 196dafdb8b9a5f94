"""Compiles what a condition compares: numbers, texts and lists. It notes which fields are read."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fraudcore.contract.names import closest, nearest
from fraudcore.contract.values import LARGEST_EXACT_FLOAT
from models.rules.conditions import SCORES, Column, Constant, Operand, apply, divide
from models.rules.lists import ValueList
from models.rules.names import SCORE, Names, UnknownNameError
from models.rules.syntax import When

Literal = float | str | bool

MOST_NAMES = 500
_MOST_DOUBTS = 20
_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: divide,
    ast.Mod: np.mod,
}
_TRUTHS = {"true": True, "false": False}
_WORDS_FOR_EMPTY = ("empty", "none", "null")
ASK_IF_EMPTY = "write `x is empty`, or `x is not empty`."
_NOT_ALLOWED = (
    "this is not allowed here. A rule has fields, numbers, texts in quotes, + - * / % and abs(), "
    "comparisons, in, is empty, and, or and not."
)


@dataclass
class Needs:
    """What the rules of one file read, in the order of first use, and any doubts about them."""

    columns: dict[Column, None] = field(default_factory=dict)
    doubts: dict[object, str] = field(default_factory=dict)
    found: dict[tuple[str, bool], str] = field(default_factory=dict)
    """What each name stands for, as it was written and by whether that was in `field()`."""

    def has_room_to_doubt(self, subject: object) -> bool:
        return subject not in self.doubts and len(self.doubts) < _MOST_DOUBTS

    def note(self, column: Column) -> Column:
        self.columns[column] = None
        return column


@dataclass(frozen=True)
class Operands:
    when: When
    names: Names
    lists: Mapping[str, ValueList]
    needs: Needs

    def number(self, node: ast.expr) -> Operand:
        if (value := literal(node)) is not None:
            if isinstance(value, str):
                raise self.when.mistake(node, "a text takes only ==, != and in. Is it a number?")
            return Constant(float(value))
        if is_score(node):
            return SCORES
        if (name := self.field(node)) is not None:
            return self.needs.note(Column(name))
        match node:
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                operation = _ARITHMETIC[type(operator)]
                return apply(operation, self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return apply(np.negative, self.number(operand))
            case ast.Call(ast.Name("abs"), [operand], []):
                return apply(np.abs, self.number(operand))
        raise self.when.mistake(node, _NOT_ALLOWED)

    def text(self, node: ast.expr) -> Operand:
        if (name := self.field(node)) is None:
            raise self.when.mistake(node, "only a field can be compared with texts or a list.")
        return self.needs.note(Column(name, is_text=True))

    def is_number(self, node: ast.expr) -> bool:
        """Whether it has to be one. Most fields are whatever they are compared with."""
        if (value := literal(node)) is not None:
            return isinstance(value, float)
        name = self.field(node)
        return name is None or self.names.is_number(name)

    def field(self, node: ast.expr) -> str | None:
        """Returns None if the node is anything but a field's name."""
        if is_word_for_empty(node):
            raise self.when.mistake(node, ASK_IF_EMPTY)
        match node:
            case ast.Call(ast.Name("field"), [ast.Constant(str(name))], []) if name.strip():
                return self._find(node, name, is_meant=True)
        if is_score(node) or literal(node) is not None or (path := _path(node)) is None:
            return None
        return self._find(node, path, is_meant=False)

    def named_list(self, node: ast.Name) -> ValueList:
        if found := closest(node.id, self.lists):
            return self.lists[found[0]]
        mend = f"The nearest is {nearest(node.id, self.lists)}" if self.lists else "Add [lists]"
        raise self.when.mistake(node, f"{node.id} is no list of this file. {mend}.")

    def _find(self, node: ast.expr, name: str, *, is_meant: bool) -> str:
        found = self.needs.found
        if (name, is_meant) not in found:
            if len(found) == MOST_NAMES:
                raise self.when.mistake(node, f"the rules read over {MOST_NAMES} names, the limit.")
            found[name, is_meant] = self._look_up(node, name, is_meant=is_meant)
        return found[name, is_meant]

    def _look_up(self, node: ast.expr, name: str, *, is_meant: bool) -> str:
        try:
            if found := self.names.find(name):
                return found
            if not is_meant and closest(name, self.lists):
                raise UnknownNameError(f"{name} is a list, so it belongs after `in`.")
            if not is_meant:
                self.names.require_plausible(name)
        except UnknownNameError as error:
            raise self.when.mistake(node, str(error)) from None
        if self.needs.has_room_to_doubt(name):
            remark = (
                f"no record seen so far has {name}, so it counts as empty. "
                f"The nearest name is {self.names.nearest(name)}."
            )
            self.needs.doubts[name] = self.when.about(node, remark)
        return name


def literal(node: ast.expr) -> Literal | None:
    """An integer too long for a float is a card's number or another code, and so a text."""
    match node:
        case ast.Name(word):
            return _TRUTHS.get(word.casefold())
        case ast.Constant(bool(value) | str(value)):
            return value
        case ast.Constant(int(value)):
            return float(value) if value < LARGEST_EXACT_FLOAT else str(min(value, 10**300))
        case ast.Constant(float(value)) if math.isfinite(value):
            return value
        case ast.UnaryOp(ast.USub(), operand) if isinstance(number := literal(operand), float):
            return -number
    return None


def is_word_for_empty(node: ast.expr) -> bool:
    match node:
        case ast.Name(word):
            return word.casefold() in _WORDS_FOR_EMPTY
    return isinstance(node, ast.Constant) and node.value is None


def is_score(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id.casefold() == SCORE


def _path(node: ast.expr) -> str | None:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(parent, name) if (start := _path(parent)) is not None:
            return f"{start}.{name}"
    return None
