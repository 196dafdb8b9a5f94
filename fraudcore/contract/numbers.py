"""Numbers as people write them: decimal commas, grouped thousands, currency signs."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from fraudcore.contract.arrays import Floats
from fraudcore.contract.values import EMPTY_WORDS, unquote

LARGEST_NUMBER = float(np.finfo(np.float32).max)
"""Models compute on float32 inputs, so a number beyond this is refused."""
UNFIT = math.inf
"""Stands for a value that is no number. NaN stands for an empty one."""

_SIGN = "[$£¤¥\u20a0-\u20c0]"
_CURRENCY = re.compile(
    rf"^([-+(]?)(?:([A-Z]{{0,2}}{_SIGN}) ?|([A-Z]{{3}}) )|( ?{_SIGN}| [A-Z]{{3}})(\)?)$"
)
_PLAIN = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'"})
_AS_JSON = bytes.maketrans(b",;", b".,")
_LONGEST = 400


def _grammar(point: str, group: str) -> re.Pattern[str]:
    in_thousands = rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}" if group == "," else in_thousands
    whole = rf"\d+|{in_thousands}|{in_lakhs}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?", re.A)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Notation:
    """How one column, or one feed, writes its numbers as text."""

    def __init__(
        self,
        mark: str | None = None,
        currencies: set[str] | None = None,
        *,
        only: Collection[str] | None = None,
    ) -> None:
        """With no `mark` it is a point, and a number such as 1,234 is refused as ambiguous.

        A feed cannot be checked for mixed currencies as a column can, so it takes `only` some.
        """
        self.only = only
        self.mark = mark
        self.currencies = set() if currencies is None else currencies
        """The signs and codes that have stood beside numbers."""

    def read_all(self, values: Sequence[Any] | Floats) -> Floats:
        if isinstance(values, np.ndarray):
            return values
        with suppress(TypeError, ValueError):
            return self._read_as_json(values)
        if set(map(type, values)) == {float}:
            return np.array(values)
        return np.fromiter(map(self.read, values), np.float64, len(values))

    def read(self, value: Any) -> float:
        if type(value) is float:
            return value
        if isinstance(value, str):
            return self._read_text(value)
        if value is None:
            return math.nan
        if isinstance(value, int | Decimal) and not isinstance(value, bool):
            with suppress(OverflowError):
                return float(value)
        return UNFIT

    def _read_as_json(self, texts: Sequence[str]) -> Floats:
        """The quick way, for a column whose every text is a number as JSON writes one."""
        content = ";".join(texts).encode()
        if content.translate(None, b"0123456789+-eE;" + (self.mark or ".").encode()):
            raise ValueError("some text has other characters")
        numbers = orjson.loads(b"[%b]" % content.translate(_AS_JSON))
        if len(numbers) != len(texts):
            raise ValueError("some text is empty, or holds two numbers")
        return np.fromiter(numbers, np.float64, len(numbers))

    def _is_plain(self, text: str) -> bool:
        """Whether `float` reads it by our rules, if it reads it at all."""
        return text.isascii() and "_" not in text and not (self.mark == "," and "." in text)

    def _read_text(self, text: str) -> float:
        text = unquote(text)
        if text.casefold() in EMPTY_WORDS:
            return math.nan
        if self._is_plain(text):
            try:
                return float(text.replace(",", ".") if self.mark == "," else text)
            except ValueError:
                pass
        mark = self.mark or "."
        bare, currency = _bare(text)
        if not _GRAMMARS[mark].fullmatch(bare):
            return UNFIT
        if self.mark is None and "," in bare and _GRAMMARS[","].fullmatch(bare):
            return UNFIT
        if currency and self.only is not None and currency[0] not in self.only:
            return UNFIT
        self.currencies.update(currency)
        digits = re.sub(f"[^-+eE0-9{mark}]", "", bare)
        return float(digits.replace(",", "."))


def marks(text: str) -> list[str]:
    """The decimal marks with which this is a number: none, one, or both."""
    bare, _ = _bare(unquote(text))
    return [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(bare)]


def _bare(text: str) -> tuple[str, list[str]]:
    """Returns the number, with an accountant's minus moved to the front, and its currency."""
    if len(text) > _LONGEST:
        return "", []
    text = text.translate(_PLAIN)
    currency = []
    if found := _CURRENCY.search(text):
        currency = [(found[2] or found[3] or found[4]).strip()]
        text = text.replace(found[0], found[1] or found[5] or "")
    if negative := re.fullmatch(r"\((.*)\)|(.*\d)-", text):
        text = "-" + (negative[1] or negative[2] or "")
    return text, currency
