"""Numbers as people write them: decimal commas, grouped thousands, currency signs."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from fraudcore.contract.schema import EMPTY_WORDS, Floats, normalise

_SIGN = "[$£¤¥\u20a0-\u20c0]"
_CURRENCY = re.compile(
    rf"^([-+(]?)(?:([A-Z]{{0,2}}{_SIGN}) ?|([A-Z]{{3}}) )|( ?{_SIGN}| [A-Z]{{3}})(\)?)$"
)
_PLAIN = str.maketrans({"\u2212": "-", "\u00a0": " ", "\u202f": " ", "\u2019": "'"})
_LONGEST = 400


def _grammar(point: str, group: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?", re.A)


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def marks(cell: str) -> list[str]:
    """The decimal marks with which this is a number: none, one, or both."""
    bare, _ = _bare(cell)
    return [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(bare)]


def settle_mark(columns: Iterable[Sequence[str]]) -> tuple[str | None, str | None]:
    """The decimal mark that some cell proves; failing that, a cell whose value depends on it."""
    in_doubt = None
    for column in columns:
        for cell in column:
            if "." in cell or "," in cell:
                if len(possible := marks(cell)) == 1:
                    return possible[0], None
                if possible and (in_doubt is None or "," in cell):
                    in_doubt = cell
    return None, in_doubt


def parse(cells: Sequence[str], mark: str, currencies: set[str]) -> Floats:
    """NaN for an empty cell, infinity for one that is no number. Adds to `currencies`."""
    text = "\n".join(cells)
    if "_" not in text and text.isascii() and (mark == "." or "." not in text):
        with suppress(ValueError):
            plain = cells if mark == "." else text.replace(",", ".").split("\n")
            return np.fromiter(map(float, plain), np.float64).reshape(len(cells))
    return np.array([_parse_one(cell, mark, currencies) for cell in cells], np.float64)


def _parse_one(cell: str, mark: str, currencies: set[str]) -> float:
    if normalise(cell) in EMPTY_WORDS:
        return math.nan
    bare, currency = _bare(cell)
    if not _GRAMMARS[mark].fullmatch(bare):
        return math.inf
    currencies.update(currency)
    return float(re.sub(f"[^-+eE0-9{mark}]", "", bare).replace(",", "."))


def _bare(cell: str) -> tuple[str, list[str]]:
    """Returns the number, with an accountant's minus moved to the front, and its currency."""
    text, currency = cell.strip().translate(_PLAIN), []
    if len(text) > _LONGEST:
        return "", []
    if found := _CURRENCY.search(text):
        currency = [(found[2] or found[3] or found[4]).strip()]
        text = text.replace(found[0], found[1] or found[5] or "")
    if negative := re.fullmatch(r"\((.*)\)|(.*\d)-", text):
        text = "-" + (negative[1] or negative[2] or "")
    return text, currency
