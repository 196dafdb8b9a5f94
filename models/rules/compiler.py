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
from models.rules.conditions import Condition, Constant, Operand, apply, join
from models.rules.operands import ASK_IF_EMPTY, Literal, Operands, is_word_for_empty, literal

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
        return apply(operation, self.operands.number(left), self.operands.number(right))

    def _equality(self, left: ast.expr, right: ast.expr, wanted: bool) -> Condition:
        if literal(left) is not None:
            left, right = right, left
        value = literal(right)
        if isinstance(value, bool):
            return self._flag(left, value == wanted)
        if isinstance(value, str):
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
            return self._among_values(left, [right], wanted)
        text = self.operands.text(left)
        is_listed = apply(self.operands.named_list(right).has, text)
        if wanted:
            return is_listed
        is_unlisted = apply(np.logical_not, is_listed)
        return join([apply(conditions.is_text, text), is_unlisted], needs_all=True)

    def _among_values(self, left: ast.expr, nodes: list[ast.expr], wanted: bool) -> Condition:
        values = [self._value(left, node) for node in nodes]
        if any(isinstance(value, str) for value in values):
            operand = self.operands.text(left)
            is_known = apply(conditions.is_text, operand)
            options = read_texts(values).tolist()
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


def _equals_any(operand: Operand, options: list[float] | list[int]) -> Condition:
    return join([apply(np.equal, operand, Constant(one)) for one in options], needs_all=False)
