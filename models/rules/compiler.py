"""Turns a rule's tree into a condition. Whatever is not listed here or in operands.py is refused.

Each function takes `wanted`, which is False under a `not`, and then makes the opposite condition.
"""

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudcore.contract.names import nearest
from fraudcore.contract.rule_values import UNREADABLE, read_texts
from fraudcore.contract.values import FLAG_WORDS
from models.rules import conditions
from models.rules.conditions import Condition, of_one, of_two
from models.rules.operands import Literal, Operands, is_word_for_empty, literal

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
                return _join(parts, needs_all=isinstance(operator, ast.And) == wanted)
            case ast.UnaryOp(ast.Not(), operand):
                return self.condition(operand, not wanted)
            case ast.Compare(first, operators, others):
                links = zip([first, *others], operators, others, strict=False)
                parts = [self._comparison(*link, wanted) for link in links]
                return _join(parts, needs_all=wanted)
        name = self.operands.field(node)
        if name is None and literal(node) is None:
            self.operands.number(node)
        if name is None or not self.operands.names.may_be_a_flag(name):
            raise self.operands.when.mistake(node, "this is no condition: compare it with a value.")
        return self._flag(node, wanted)

    def _comparison(
        self, left: ast.expr, operator: ast.cmpop, right: ast.expr, wanted: bool
    ) -> Condition:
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

    def _of_numbers(self, operation: Any, left: ast.expr, right: ast.expr) -> Condition:
        number = self.operands.number
        return of_two(operation, number(left), number(right))

    def _equality(self, left: ast.expr, right: ast.expr, wanted: bool) -> Condition:
        operands = self.operands
        if literal(left) is not None:
            left, right = right, left
        value = literal(right)
        if isinstance(value, bool):
            return self._flag(left, value == wanted)
        if isinstance(value, str):
            return self._among_values(left, [right], wanted)
        if operands.is_number(left) or operands.is_number(right):
            return self._of_numbers(np.equal if wanted else conditions.numbers_differ, left, right)
        compare = conditions.texts_are_equal if wanted else conditions.texts_differ
        return of_two(compare, operands.text(left), operands.text(right))

    def _emptiness(self, node: ast.expr, wanted: bool) -> Condition:
        if self.operands.is_number(node):
            test = np.isnan if wanted else conditions.is_number
            return of_one(test, self.operands.number(node))
        text_test = conditions.is_empty_text if wanted else conditions.is_filled_text
        return of_one(text_test, self.operands.text(node))

    def _flag(self, node: ast.expr, wanted: bool) -> Condition:
        if self.operands.is_number(node):
            return self._of_numbers(np.equal, node, ast.Constant(wanted))
        words = [word for word, meaning in FLAG_WORDS.items() if meaning == wanted]
        return of_one(conditions.among(read_texts(words)), self.operands.text(node))

    def _membership(self, left: ast.expr, right: ast.expr, wanted: bool) -> Condition:
        if isinstance(right, ast.Name):
            return self._among_texts(left, self.operands.named_list(right), wanted)
        if isinstance(right, ast.List | ast.Tuple | ast.Set):
            return self._among_values(left, right.elts, wanted)
        return self._among_values(left, [right], wanted)

    def _among_values(self, left: ast.expr, nodes: list[ast.expr], wanted: bool) -> Condition:
        if literal(left) is not None:
            raise self.operands.when.mistake(left, "a field belongs here, and not a value.")
        values = [self._value(left, node) for node in nodes]
        if any(isinstance(value, str) for value in values):
            return self._among_texts(left, read_texts(values), wanted)
        numbers = np.array(values, np.float64)
        if wanted:
            return of_one(conditions.among(numbers), self.operands.number(left))
        return of_one(conditions.outside(numbers, conditions.is_number), self.operands.number(left))

    def _among_texts(self, left: ast.expr, options: Any, wanted: bool) -> Condition:
        if wanted:
            return of_one(conditions.among(options), self.operands.text(left))
        return of_one(conditions.outside(options, conditions.is_text), self.operands.text(left))

    def _value(self, left: ast.expr, node: ast.expr) -> Literal:
        when = self.operands.when
        value = literal(node)
        if value is None:
            raise when.mistake(node, "only a number, or a text in quotes, belongs here.")
        if isinstance(value, str):
            if not value.strip():
                raise when.mistake(node, "write `x is empty`, or `x is not empty`.")
            if read_texts([value])[0] == UNREADABLE:
                raise when.mistake(node, "this text is too long, or is a rounded number.")
            self._doubt_unseen_category(left, node, value)
        return value

    def _doubt_unseen_category(self, left: ast.expr, node: ast.expr, text: str) -> None:
        operands = self.operands
        name = operands.field(left)
        categories = operands.names.schema.categories
        if name and name in categories and not operands.names.is_category_of(name, text):
            remark = (
                f"training saw no such {name}. The nearest is {nearest(text, categories[name])}."
            )
            operands.needs.doubts.setdefault((name, text), operands.when.about(node, remark))


def _join(parts: list[Condition], *, needs_all: bool) -> Condition:
    if len(parts) == 1:
        return parts[0]
    return conditions.all_of(parts) if needs_all else conditions.any_of(parts)
