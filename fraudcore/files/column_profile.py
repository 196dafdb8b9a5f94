"""What a column's cells have been so far, and what that makes of it."""

import math
import re
from collections import Counter
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.categories import Meanings
from fraudcore.contract.names import normalise
from fraudcore.contract.numbers import Notation
from fraudcore.contract.sensitive import (
    LEAST_CARD_NUMBER,
    holds_a_card_number,
    may_be_a_code,
    names_a_card,
    names_a_code,
)
from fraudcore.contract.values import as_text, canonical, read_flag, unquote
from fraudcore.files.cells import Column

MOST_TEXT_VALUES = 50
_MOST_COUNTED_VALUES = 10_000
_LEAST_CODE = 100
_INDEX_NAME = re.compile(r"|index|unnamed: \d+|__index_level_\d+__")
_LONG_INTEGER = re.compile(r"[-+']?\d(?:[ -]?\d){11,}(?:[.,]0+)?|\d[.,]\d+[eE]\+?(?:1[1-9]|2\d)")


class ColumnProfile:
    """Call `add` with every chunk before asking anything but `needs_text`."""

    def __init__(self, name: str, *, is_declared_category: bool) -> None:
        self.name = name
        self.rows = 0
        self.currencies: set[str] = set()
        self._is_declared_category = is_declared_category
        self._empties = 0
        self._numbers = 0
        self._long_integers = 0
        self._largest = 0.0
        self._has_nesting = False
        self._texts: Counter[str] = Counter()
        """Counting stops for a column of quantities, and at a limit for any other."""
        self._counts_up_from: float | None = None

    @property
    def needs_text(self) -> bool:
        """Whether it still matters how its numbers are written."""
        is_quantity = len(self._texts) > MOST_TEXT_VALUES and self._is_mostly_numbers
        return self._is_declared_category or not is_quantity

    def add(self, values: Column) -> None:
        if isinstance(values, np.ndarray):
            numbers = values
            large = numbers[np.abs(numbers) >= LEAST_CARD_NUMBER]
            self._long_integers += int((large == np.floor(large)).sum())
        else:
            numbers = self._add_texts(values)
        is_number = np.isfinite(numbers)
        self._empties += int(np.isnan(numbers).sum())
        self._numbers += int(is_number.sum())
        self._largest = max(self._largest, numbers[is_number].max(initial=0))
        self._follow_count(numbers)
        self.rows += len(numbers)

    @cached_property
    def is_numeric(self) -> bool:
        """A majority decides, so that a mistyped number is reported and does not make it text."""
        if self._is_declared_category or self._holds_codes_with_letters():
            return False
        return self._is_mostly_numbers

    @property
    def is_flag(self) -> bool:
        answers = (read_flag(text) for text in self._texts if self._meanings.of(text))
        return (
            self.is_numeric
            and len(self._texts) <= MOST_TEXT_VALUES
            and all(answer is not None for answer in answers)
        )

    @property
    def is_always_empty(self) -> bool:
        return self._empties == self.rows

    @property
    def is_sometimes_empty(self) -> bool:
        if self.is_numeric:
            return self._empties > 0
        if self._texts.total() < self.rows and self._empties:
            return True
        return not all(map(self._meanings.of, self._texts))

    @cached_property
    def categories(self) -> tuple[str, ...]:
        """One spelling of each value."""
        # In this order a yes and a no keep the spellings of one pair, such as `true` and `false`.
        texts = sorted(self._texts, key=lambda text: (canonical(text), text))
        spellings = {self._meanings.of(text): unquote(text) for text in texts}
        spellings.pop("", None)
        return tuple(sorted(spellings.values(), key=normalise))

    def objection(self) -> str | None:
        """Why it should be neither learned from nor stored in a bundle, unless it is named."""
        if _INDEX_NAME.fullmatch(normalise(self.name)) or self._counts_up_from is not None:
            return "a row index"
        if secret := self.secret_held():
            return secret
        if self._has_nesting:
            return "an array or an object"
        is_text = not (self.is_numeric or self._is_declared_category)
        if is_text and len(self.categories) > MOST_TEXT_VALUES:
            return f"text with more than {MOST_TEXT_VALUES} values"
        return None

    def secret_held(self) -> str | None:
        # One is enough, since a column of card numbers may be mostly placeholders.
        if self._long_integers:
            return "an integer of 12 or more digits"
        if names_a_code(self.name) and self._has_three_digits():
            return "a security code or a PIN"
        is_named_card = names_a_card(self.name) and self._has_three_digits()
        if is_named_card or (not self.is_numeric and any(map(holds_a_card_number, self._texts))):
            return "a card number"
        return None

    @cached_property
    def _meanings(self) -> Meanings:
        return Meanings(self._texts)

    @property
    def _is_mostly_numbers(self) -> bool:
        half = (self.rows - self._empties) / 2
        return self._numbers > half >= self._long_integers

    def _add_texts(self, values: Column) -> Floats:
        """Returns the values as numbers. Each distinct one is looked at only once."""
        texts = self._as_texts(values)
        counts = Counter(texts)
        distinct = list(counts)
        numbers = _with_either_mark(distinct, self.currencies)
        for place in np.flatnonzero(~(np.abs(numbers) < LEAST_CARD_NUMBER)).tolist():
            if _LONG_INTEGER.fullmatch(unquote(distinct[place])):
                self._long_integers += counts[distinct[place]]
        if len(self._texts) < _MOST_COUNTED_VALUES:
            self._texts.update(counts)
        by_text = dict(zip(distinct, numbers.tolist(), strict=True))
        return np.fromiter(map(by_text.__getitem__, texts), np.float64, len(texts))

    def _as_texts(self, values: Column) -> list[str]:
        if set(map(type, values)) == {str}:
            return list(values)
        self._has_nesting |= any(isinstance(value, list | dict) and value for value in values)
        return [as_text(value) or "" for value in values]

    def _follow_count(self, numbers: Floats) -> None:
        if self.rows == 0:
            self._counts_up_from = numbers[0]
        if self._counts_up_from is not None:
            places = self.rows + np.arange(len(numbers))
            if not np.isfinite(numbers).all() or (numbers - self._counts_up_from != places).any():
                self._counts_up_from = None

    def _holds_codes_with_letters(self) -> bool:
        """Such as 0 to 6 and U. A letter that comes only once is more likely a slip."""
        if len(self._texts) > MOST_TEXT_VALUES:
            return False
        numbers = dict(
            zip(self._texts, _with_either_mark(list(self._texts), set()).tolist(), strict=True)
        )
        words = [text for text, number in numbers.items() if math.isinf(number)]
        is_whole = all(number.is_integer() for number in numbers.values() if math.isfinite(number))
        return is_whole and bool(words) and all(self._texts[word] > 1 for word in words)

    def _has_three_digits(self) -> bool:
        return self._largest >= _LEAST_CODE or any(map(may_be_a_code, self._texts))


def _with_either_mark(texts: list[str], currencies: set[str]) -> Floats:
    """Which mark is right is settled when the rows are read."""
    mark = "," if any("," in text for text in texts[:100]) else "."
    numbers = Notation(mark, currencies).read_all(texts)
    other = Notation("." if mark == "," else ",", currencies)
    for place in np.flatnonzero(np.isinf(numbers)).tolist():
        if "." in texts[place] or "," in texts[place]:
            numbers[place] = other.read(texts[place])
    return numbers
