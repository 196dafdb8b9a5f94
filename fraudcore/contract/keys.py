"""A key is a value that is only ever compared, such as a card or a merchant. Its case counts."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fraudcore.contract.arrays import Floats
from fraudcore.contract.sensitive import DIGITS_SHOWN, LEAST_CARD_NUMBER
from fraudcore.contract.values import (
    EMPTY_FAULT,
    EMPTY_WORDS,
    LARGEST_EXACT_FLOAT,
    LONGEST_TEXT,
    NO_VALUE_FAULTS,
    Fault,
    NoValue,
    as_text,
    is_short_text,
    unquote,
)

_LONGEST_EMPTY_WORD = max(map(len, EMPTY_WORDS))
_ROUNDED = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)\d+")
_IN_GROUPS = re.compile(r"\d{4}(?:[ -]\d{1,6}){2,4}")
_WITH_A_FRACTION = re.compile(r"(-?\d+\.\d*?)0*")
_ROUNDED_FAULT = Fault(
    "bad_key", "has been rounded, as a spreadsheet does to long numbers: export it as text"
)


def read_keys(values: Sequence[Any] | Floats) -> list[str | None]:
    if _are_plain(values):
        return list(values)
    if set(map(type, values)) == {int} and max(map(abs, values)) < 10**30:
        return list(map(str, values))
    return list(map(read_key, values))


def read_key(value: Any) -> str | None:
    """Returns "" for an empty value, and None for one that cannot be a key."""
    # Names such as a shop's come again and again. Digits are not remembered: they may be a card.
    if type(value) is str and value[:1].isalpha() and len(value) <= LONGEST_TEXT:
        return _read_name(value)
    return _read_key(value)


def _are_plain(values: Sequence[Any] | Floats) -> bool:
    """Says that all are letters and digits, and none is empty, with no line of Python for each."""
    try:
        text = "".join(values)
    except TypeError:
        return False
    lengths = set(map(len, values))
    if not text.isalnum() or max(lengths) > LONGEST_TEXT:
        return False
    return min(lengths) > (0 if text.isdigit() else _LONGEST_EMPTY_WORD)


def _read_key(value: Any) -> str | None:
    text = as_text(value)
    if text is None or not is_short_text(text) or _is_rounded(value):
        return None
    # A spreadsheet keeps digits as text by putting an apostrophe before them.
    text = unquote(text).removeprefix("'")
    if text.casefold() in EMPTY_WORDS:
        return ""
    if not text[-1].isdigit():
        return text
    if _IN_GROUPS.fullmatch(text):
        return re.sub("[ -]", "", text)
    if number := _WITH_A_FRACTION.fullmatch(text):
        return number[1].removesuffix(".")
    return text


_read_name = lru_cache(maxsize=100_000)(_read_key)


def fault_of_key(value: Any) -> Fault:
    """Says what is wrong with a value that has been refused."""
    if isinstance(value, NoValue):
        return NO_VALUE_FAULTS[value]
    if read_key(value) == "":
        return EMPTY_FAULT
    if _is_rounded(value):
        return _ROUNDED_FAULT
    return Fault("bad_key", f"is not a number, or text of up to {LONGEST_TEXT} characters")


def first_rounded_key(keys: list[str]) -> tuple[int, Fault] | None:
    """Finds long numbers that have lost their last digits to zeros. It takes many to show that."""
    long_numbers = {key for key in set(keys) if len(key) >= 12 and key.isdigit()}
    for length in set(map(len, long_numbers)):
        alike = {key for key in long_numbers if len(key) == length}
        if len(alike) >= 8 and all(key.endswith("0") for key in alike):
            complaint = f"ends in 0, as every one of {length} digits does, so it "
            return min(map(keys.index, alike)), Fault(
                "bad_key", complaint + _ROUNDED_FAULT.complaint
            )
    return None


def display_form(card: str) -> str:
    return card if len(card) <= DIGITS_SHOWN else "…" + card[-DIGITS_SHOWN:]


def _is_rounded(value: Any) -> bool:
    if isinstance(value, float | Decimal) and abs(number := float(value)) >= LEAST_CARD_NUMBER:
        is_inexact = isinstance(value, float) and abs(number) >= LARGEST_EXACT_FLOAT
        return is_inexact or float(f"{number:.5e}") == number
    return isinstance(value, str) and bool(_ROUNDED.fullmatch(unquote(value)))
