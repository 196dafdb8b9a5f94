"""Turns a rule's tree into a condition. Whatever is not listed here or in operands.py is refused.

Each function takes `wanted`, which is False under a `not`, and then makes the opposite condition.
"""

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudcore.contract.names import nearest
from fraudcore.contract.numbers import marks
from fraudcore.contract.rule_values import UNREADABLE, read_texts
from fraudcore.contract.sensitive import LEAST_CARD_NUMBER
from fraudcore.contract.values import FLAG_WORDS, as_text, read_flag
from models.rules import conditions
from models.rules.conditions import Condition, Constant, Operand, apply, join
from models.rules.operands import (
    ASK_IF_EMPTY,
    Literal,
    Operands,
    is_score,
    is_word_for_empty,
    literal,
)

# Each comparison of numbers comes with its opposite.
_ORDERINGS: dict[type, tuple[Any, Any]] = {
    ast.Lt: (np.less, np.greater_equal),
    ast.LtE: (np.less_equal, np.greater),
    ast.Gt: (np.greater, np.less_equal),
    ast.GtE: (np.greater_equal, np.less),
}
_DENIALS = (ast.NotEq, ast.NotIn, ast.IsNot)


@dataclass(frozen=True)
class Compiler:
    operands: Operands

    def condition(self, node: ast.expr, wanted: bool = True) -> Condition:
        match node:
            case ast.BoolOp(operator, values):
                parts = [self.condition(value, wanted) for value in values]
                return join(parts, needs_all=isinstance(operator, ast.And) == wanted)
            case ast.UnaryOp(ast.Not(), operand):
                return self.condition(operand, not wanted)
            case ast.Compare(first, operators, others):
                links = zip([first, *others], operators, others, strict=False)
                return join([self._comparison(*link, wanted) for link in links], needs_all=wanted)
        name = self.operands.field(node)
        if name is None and literal(node) is None:
            self.operands.number(node)  # This has the better message for what is not allowed.
        if name is None or not self.operands.names.may_be_a_flag(name):
            raise self.operands.when.mistake(node, "this is no condition: compare it with a value.")
        return self._flag(node, wanted)

    def _comparison(
        self, left: ast.expr, operator: ast.cmpop, right: ast.expr, wanted: bool
    ) -> Condition:
        self._refuse_impossible_score(left, right)
        self._refuse_impossible_score(right, left)
        if type(operator) in _ORDERINGS:
            itself, opposite = _ORDERINGS[type(operator)]
            return self._of_numbers(itself if wanted else opposite, left, right)
        if isinstance(operator, _DENIALS):
            wanted = not wanted
        if isinstance(operator, ast.In | ast.NotIn):
            return self._membership(left, right, wanted)
        if isinstance(operator, ast.Eq | ast.NotEq):
            return self._equality(left, right, wanted)
        if not is_word_for_empty(right):
            raise self.operands.when.mistake(right, "`is` takes only `empty`. Compare with ==.")
        return self._emptiness(left, wanted)

    def _refuse_impossible_score(self, node: ast.expr, other: ast.expr) -> None:
        if is_score(node) and isinstance(value := literal(other), float) and not 0 <= value <= 1:
            raise self.operands.when.mistake(other, "a score goes from 0 to 1.")

    def _of_numbers(self, operation: Any, left: ast.expr, right: ast.expr) -> Condition:
        return apply(operation, self.operands.number(left), self.operands.number(right))

    def _equality(self, left: ast.expr, right: ast.expr, wanted: bool) -> Condition:
        if literal(left) is not None:
            left, right = right, left
        value = literal(right)
        if isinstance(value, bool):
            return self._flag(left, value == wanted)
        if value is not None:
            return self._among_values(left, [right], wanted)
        if self.operands.is_number(left) or self.operands.is_number(right):
            return self._of_numbers(np.equal if wanted else conditions.numbers_differ, left, right)
        texts = [self.operands.text(left), self.operands.text(right)]
        are_texts = [apply(conditions.is_text, text) for text in texts]
        compare = np.equal if wanted else np.not_equal
        return join([apply(compare, *texts), *are_texts], needs_all=True)

    def _emptiness(self, node: ast.expr, wanted: bool) -> Condition:
        if self.operands.is_number(node):
            return apply(np.isnan if wanted else conditions.is_number, self.operands.number(node))
        test = conditions.is_empty_text if wanted else conditions.is_filled_text
        return apply(test, self.operands.text(node))

    def _flag(self, node: ast.expr, wanted: bool) -> Condition:
        if self.operands.is_number(node):
            return apply(np.equal, self.operands.number(node), Constant(float(wanted)))
        words = [word for word, meaning in FLAG_WORDS.items() if meaning == wanted]
        return _equals_any(self.operands.text(node), read_texts(words).tolist())

    def _membership(self, left: ast.expr, right: ast.expr, wanted: bool) -> Condition:
        if isinstance(right, ast.List | ast.Tuple | ast.Set):
            return self._among_values(left, right.elts, wanted)
        if not isinstance(right, ast.Name):
            complaint = "`in` takes a list's name without quotes, or values in square brackets."
            raise self.operands.when.mistake(right, complaint)
        text = self.operands.text(left)
        is_listed = apply(self.operands.named_list(right).has, text)
        if wanted:
            return is_listed
        is_unlisted = apply(np.logical_not, is_listed)
        return join([apply(conditions.is_text, text), is_unlisted], needs_all=True)

    def _among_values(self, left: ast.expr, nodes: list[ast.expr], wanted: bool) -> Condition:
        values = [self._value(left, node) for node in nodes]
        name = self.operands.field(left)
        flags = set(map(read_flag, values))
        if name and self.operands.names.is_flag(name) and flags in ({True}, {False}):
            return self._flag(left, flags.pop() == wanted)
        if any(map(_is_a_code, values)):
            operand = self.operands.text(left)
            is_known = apply(conditions.is_text, operand)
            options = read_texts(list(map(as_text, values))).tolist()
        else:
            operand = self.operands.number(left)
            is_known = apply(conditions.is_number, operand)
            options = list(map(float, values))
        if wanted:
            return _equals_any(operand, options)
        differences = [apply(np.not_equal, operand, Constant(option)) for option in options]
        return join([is_known, *differences], needs_all=True)

    def _value(self, left: ast.expr, node: ast.expr) -> Literal:
        when = self.operands.when
        value = literal(node)
        if value is None:
            raise when.mistake(node, "only a number, or a text in quotes, belongs here.")
        if isinstance(value, str):
            if not value.strip():
                raise when.mistake(node, ASK_IF_EMPTY)
            if read_texts([value])[0] == UNREADABLE:
                raise when.mistake(node, "this text is too long, or is a rounded number.")
            if self.operands.is_number(left) and not self._can_be_the_number(left, value):
                raise when.mistake(node, "this is a text, and is compared with a number.")
            self._doubt_unseen_category(left, node, value)
        return value

    def _doubt_unseen_category(self, left: ast.expr, node: ast.expr, text: str) -> None:
        operands = self.operands
        name = operands.field(left)
        categories = operands.names.schema.categories
        if not name or name not in categories or operands.names.is_category_of(name, text):
            return
        if operands.needs.has_room_to_doubt((name, text)):
            remark = (
                f"training saw no such {name}. The nearest is {nearest(text, categories[name])}."
            )
            operands.needs.doubts[name, text] = operands.when.about(node, remark)

    def _can_be_the_number(self, left: ast.expr, text: str) -> bool:
        name = self.operands.field(left)
        if name and self.operands.names.is_flag(name):
            return read_flag(text) is not None
        return bool(marks(text))


def _is_a_code(value: Literal) -> bool:
    """A long whole number may be a card's, which a record may write in groups."""
    return isinstance(value, str) or (value >= LEAST_CARD_NUMBER and value % 1 == 0)


def _equals_any(operand: Operand, options: list[float] | list[int]) -> Condition:
    return join([apply(np.equal, operand, Constant(one)) for one in options], needs_all=False)
