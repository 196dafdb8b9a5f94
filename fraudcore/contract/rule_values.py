"""A field's values as rules compare them, for a file's column and a batch of records alike.

A text is held as a 64-bit code, so that a column is compared in one step and a list keeps no card
number. Codes differ from one process to the next, so none may be stored or shown.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats, Words
from fraudcore.contract.features import read_numbers_or_flags
from fraudcore.contract.keys import read_key
from fraudcore.contract.numbers import Notation
from fraudcore.contract.values import (
    EMPTY_WORDS,
    NoValue,
    as_text,
    canonical,
)

ABSENT = 0
_EMPTY_CODES = {word: code for code, word in enumerate(sorted(EMPTY_WORDS), 1)}
BLANK = _EMPTY_CODES[""]
UNREADABLE = len(_EMPTY_CODES) + 1
"""Every lower code is that of an empty value, and every higher one that of a real text."""

_SAME_WORDS = {"true": "1", "false": "0"}
# Such a text has a letter, and no quotes or odd spaces, so only its case can differ.
_ORDINARY = re.compile(r"(?=[^a-z]*[a-z])\w[\w.,&*#/@-]*(?: [\w.,&*#/@-]+)*", re.ASCII | re.I)
_MOST_REMEMBERED = 100_000


@dataclass(frozen=True)
class RuleFields:
    """The fields that rules take from a record itself, and not from the model's inputs."""

    numbers: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.numbers + self.texts))


@dataclass(frozen=True)
class RuleValues:
    """The columns of some `RuleFields`, by name."""

    numbers: Mapping[str, Floats]
    texts: Mapping[str, Words]


def read_rule_values(
    fields: RuleFields, columns: Mapping[str, Sequence[Any]], mark: str | None
) -> RuleValues:
    # Training never saw these fields, so they are not held to its currency.
    notation = Notation(mark)
    return RuleValues(
        numbers={name: read_numbers_or_flags(columns[name], notation) for name in fields.numbers},
        texts={name: read_texts(columns[name]) for name in fields.texts},
    )


def read_texts(values: Sequence[Any], *, remember: bool = True) -> Words:
    """Values get the same code if they differ only as two spellings of a category or a card do."""
    if (numerals := _as_numerals(values)) is not None:
        return hash_all(numerals)
    if remember:
        with suppress(TypeError):  # Something nested cannot be looked up.
            return _as_array(map(_remembered.__getitem__, values), len(values))
    return _as_array(map(_code_of, values), len(values))


def hash_all(texts: Sequence[str]) -> Words:
    return _as_array(map(hash, texts), len(texts))


def _as_array(codes: Any, count: int) -> Words:
    return np.fromiter(codes, np.int64, count).view(np.uint64)


def _as_numerals(values: Sequence[Any]) -> Sequence[str] | None:
    """Spells a column of whole numbers, such as cards, with no line of Python for each."""
    first = values[0] if values else None
    if type(first) is int and set(map(type, values)) == {int}:
        return list(map(str, values))
    if type(first) is not str or not first.isdigit():
        return None
    try:
        lines = ("\n" + "\n".join(values) + "\n").encode("ascii")
    except (TypeError, UnicodeError):
        return None
    if len(lines.translate(None, b"0123456789")) != len(values) + 1 or b"\n\n" in lines:
        return None
    return list(map(_without_zeros, values)) if b"\n0" in lines else values


def _without_zeros(digits: str) -> str:
    return digits.lstrip("0") or "0"


def _code_of(value: Any) -> int:
    if value is NoValue.ABSENT:
        return ABSENT
    if type(value) is str and value.isdigit() and value.isascii():
        word = _without_zeros(value)
    elif type(value) is str and _ORDINARY.fullmatch(value):
        word = value.lower()
    elif (key := read_key(value)) is None:
        return UNREADABLE
    else:
        word = canonical(key or as_text(value) or "")
    return _EMPTY_CODES.get(word) or hash(_SAME_WORDS.get(word, word))


class _RememberedCodes(dict[Any, int]):
    """Names such as a shop's come again and again. Long numbers may be cards, and are not kept."""

    def __missing__(self, value: Any) -> int:
        code = _code_of(value)
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        text = str(value)
        if len(text) < 12 or (text[0].isalpha() and len(text) < 100):
            self[value] = code
        return code


_remembered = _RememberedCodes()
