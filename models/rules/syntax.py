"""Parses a rule's `when`. Python's parser makes the tree, and nothing ever runs it."""

import ast
import re
import warnings
from dataclasses import dataclass

from fraudcore.contract.sensitive import hide_long_numbers
from fraudcore.errors import SetupError

LONGEST_WHEN = 4000
DEEPEST_WHEN = 50

_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_HINTS = {
    r"[\u2018\u2019\u201c\u201d]": "Use straight quotes.",
    r"&&|\|\||!(?!=)": "Write and, or and not as words.",
    r"\b(AND|OR|NOT|IN|IS|And|Or|Not|In|Is)\b": "Write and, or, not, in and is in lower case.",
    r"(?i)\bbetween\b": "Write a range as 10 <= amt <= 100.",
    r"(?i)\b(like|contains)\b": "A text is compared only as a whole, with == or in.",
    r"<>|=>|=<|===|(?<![<>=!])=(?!=)": "Compare with ==, !=, <, <=, > or >=.",
    r"(?<![\w.])0\d": "Put a code that starts with 0 in quotes.",
    r"\w\.\d": 'Write a name that is not one word as field("items.0.price").',
}


@dataclass(frozen=True)
class When:
    """An expression, with what an error has to say about where it stands."""

    origin: str
    text: str
    tree: ast.expr

    def mistake(self, node: ast.expr, complaint: str) -> SetupError:
        return SetupError(self.about(node, complaint))

    def about(self, node: ast.expr, remark: str) -> str:
        line = node.lineno - 1
        before = self.text.split("\n")[line - 1].encode()[: node.col_offset].decode()
        return _placed(self.origin, self.text, line, len(before) + 1, remark)


def parse(origin: str, text: str) -> When:
    """`origin` names the file and the rule."""
    text = text.replace("\r", " ").strip()
    if not 0 < len(text) <= LONGEST_WHEN:
        raise SetupError(f"{origin}: `when` takes 1 to {LONGEST_WHEN:,} characters.")
    if found := re.search(r"\d,000\b", _without_texts(text)):
        raise SetupError(_placed_at(origin, text, found.start(), "write 1,000 as 1000."))
    try:
        # Between brackets, an expression may run over several lines.
        tree = _parse_quietly(f"(\n{text}\n)")
    except SyntaxError as error:
        raise SetupError(_explain(origin, text, error)) from None
    except (ValueError, RecursionError, MemoryError):
        raise SetupError(f"{origin}: `when` is not an expression that can be read.") from None
    if tree.lineno == 1 and not isinstance(tree, ast.Tuple):
        raise SetupError(f"{origin}: `when` closes a bracket that it has not opened.")
    if tree.lineno == 1:
        raise SetupError(f"{origin}: `when` is not one condition. Write 2,500 as 2500.")
    if _is_deeper_than(DEEPEST_WHEN, tree):
        raise SetupError(f"{origin}: `when` is nested over {DEEPEST_WHEN} deep, the limit.")
    return When(origin, text, tree)


def _parse_quietly(source: str) -> ast.expr:
    """Python's own warnings quote the line, which may hold a card number."""
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source, mode="eval").body


def _is_deeper_than(depth: int, node: ast.AST) -> bool:
    return depth < 0 or any(_is_deeper_than(depth - 1, one) for one in ast.iter_child_nodes(node))


def _explain(origin: str, text: str, error: SyntaxError) -> str:
    for pattern, hint in _HINTS.items():
        if found := re.search(pattern, _without_texts(text)):
            return _placed_at(origin, text, found.start(), f"this cannot be read. {hint}")
    lines = text.split("\n")
    line, column = (error.lineno or 1) - 1, error.offset or 1
    if not 1 <= line <= len(lines):
        line, column = len(lines), len(lines[-1])
    remark = "this cannot be read. Is a quote, a bracket, an operator or a value missing?"
    return _placed(origin, text, line, column, remark)


def _without_texts(text: str) -> str:
    """Blanks what is in quotes, and leaves everything else in its place."""
    return _QUOTED.sub(lambda quoted: " " * len(quoted[0]), text)


def _placed_at(origin: str, text: str, index: int, remark: str) -> str:
    lines_up_to_it = text[:index].split("\n")
    return _placed(origin, text, len(lines_up_to_it), len(lines_up_to_it[-1]) + 1, remark)


def _placed(origin: str, text: str, line: int, column: int, remark: str) -> str:
    place = f"line {line}, column {column}" if "\n" in text else f"column {column}"
    return f"{origin}, at {place} of `when`: {hide_long_numbers(remark)}"
