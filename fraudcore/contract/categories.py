"""Which of a feature's categories a value is, however it is spelled."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.names import normalise
from fraudcore.contract.numbers import UNFIT
from fraudcore.contract.values import (
    EMPTY_WORDS,
    FLAG_WORDS,
    LONGEST_TEXT,
    YES_AND_NO,
    as_text,
    canonical,
)

UNSEEN = -1.0
"""The code of a category that the model was not trained on."""

_EMPTY = ""
_MOST_REMEMBERED = 10_000


class Meanings:
    """Tells which texts are the same value. That depends on the others in their column."""

    def __init__(self, column: Iterable[str]) -> None:
        words = {canonical(text) for text in column} - EMPTY_WORDS
        # Among codes of two letters, NA is Namibia or North America.
        has_short_codes = any(len(word) == 2 and word.isalpha() for word in words - {"no"})
        self._empty_words = EMPTY_WORDS - {"na"} if has_short_codes else EMPTY_WORDS
        self._is_yes_or_no = _is_yes_or_no(words)

    def of(self, text: str) -> str:
        """Equal values give equal results, and an empty one gives ""."""
        word = canonical(text)
        if word in self._empty_words:
            return _EMPTY
        if self._is_yes_or_no and word in FLAG_WORDS:
            return "1" if FLAG_WORDS[word] else "0"
        return word


def _is_yes_or_no(words: set[str]) -> bool:
    """F is false beside T, but not beside M or N. One more word is allowed, as U beside Y and N."""
    paired = {word for pair in YES_AND_NO if words.issuperset(pair) for word in pair}
    others = words - paired
    if not paired:
        return len(others) == 1 and others <= FLAG_WORDS.keys()
    return len(others) <= 1 and others.isdisjoint(FLAG_WORDS)


class Codes(dict[Any, float]):
    """Gives a value's place among the categories, UNSEEN, NaN if it is empty, or UNFIT."""

    def __init__(self, categories: Sequence[str], *, optional: bool) -> None:
        self._meanings = Meanings(categories)
        self._by_spelling: dict[str, float] = {}
        self._by_meaning: dict[str, float] = {}
        for code, category in enumerate(categories):
            self._by_spelling[normalise(category)] = float(code)
            self._by_meaning.setdefault(self._meanings.of(category), float(code))
        # A bundle that lists a word such as NULL, and knows no empty value, has it stand for one.
        if optional or _EMPTY not in self._by_meaning:
            self._by_meaning[_EMPTY] = math.nan

    def read_all(self, values: Sequence[Any]) -> Floats:
        with suppress(TypeError):  # Something nested cannot be looked up.
            return np.fromiter(map(self.__getitem__, values), np.float64, len(values))
        return np.fromiter(map(self.__missing__, values), np.float64, len(values))

    def __missing__(self, value: Any) -> float:
        text = as_text(value)
        if text is None:
            return UNFIT
        if text in self:
            return self[text]
        code = self._look_up(text)
        if len(self) < _MOST_REMEMBERED and len(text) <= LONGEST_TEXT:
            self[text] = code
        return code

    def _look_up(self, text: str) -> float:
        # A bundle may list two spellings of one value, and then each keeps its own code.
        if normalise(text) in self._by_spelling:
            return self._by_spelling[normalise(text)]
        return self._by_meaning.get(self._meanings.of(text), UNSEEN)
