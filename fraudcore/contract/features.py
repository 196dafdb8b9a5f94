"""From a field's values to a feature's, for a file's column and a batch of records alike."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.numbers import LARGEST_NUMBER, UNFIT, Notation, marks
from fraudcore.contract.schema import Schema
from fraudcore.contract.values import (
    EMPTY_FAULT,
    EMPTY_WORDS,
    NO_VALUE_FAULTS,
    Fault,
    NoValue,
    as_text,
    canonical,
    read_flag,
)

_KINDS = {bool: "a boolean", list: "an array", dict: "an object", bytes: "bytes"}
_BASE64 = re.compile(r"[A-Za-z0-9+/]{2,30}==?")


def read_feature(
    schema: Schema, name: str, values: Sequence[Any] | Floats, notation: Notation
) -> Floats:
    """Nothing is refused here: `refused_cells` finds what has to be."""
    if name in schema.categories:
        return schema.codes[name].read_all(values)  # type: ignore[arg-type]
    if name in schema.flags:
        return read_numbers_or_flags(values, notation)
    return notation.read_all(values)


def read_numbers_or_flags(values: Sequence[Any] | Floats, notation: Notation) -> Floats:
    """Yes is 1 and no is 0. Anything else that is no number is UNFIT, as an absent value is."""
    numbers = notation.read_all(values)
    [unfit] = (numbers == UNFIT).nonzero()
    for row in unfit.tolist():
        if values[row] is not NoValue.ABSENT and (flag := read_flag(values[row])) is not None:
            numbers[row] = flag
    return numbers


def refused_cells(schema: Schema, features: Floats) -> Flags | None:
    """Marks the cells that no score may rest on. Returns None if there is none."""
    # A NaN anywhere makes both extremes NaN, and then the comparison fails.
    if max(features.max(initial=0), -features.min(initial=0)) <= LARGEST_NUMBER:
        return None
    refused = np.abs(features) > LARGEST_NUMBER
    refused |= np.isnan(features) & ~schema.may_be_empty
    return refused if refused.any() else None


def fault_of(value: Any, notation: Notation, *, is_category: bool = False) -> Fault:
    """Says what is wrong with a value that has been refused."""
    if isinstance(value, NoValue):
        return NO_VALUE_FAULTS[value]
    text = as_text(value)
    if is_category:
        if text is None:
            return Fault("not_a_category", f"is {_KINDS.get(type(value), 'too long')}, not text")
        return EMPTY_FAULT
    if text is None or isinstance(value, bool):
        return Fault("not_a_number", f"is {_KINDS.get(type(value), 'too long')}, not a number")
    if canonical(str(value)).lstrip("+-") == "nan":
        return Fault("not_a_number", "is NaN")
    if canonical(text) in EMPTY_WORDS:
        return EMPTY_FAULT
    return _fault_of_text(text, notation)


def _fault_of_text(text: str, notation: Notation) -> Fault:
    possible_marks = marks(text)
    is_huge = text.lstrip("-").isdecimal() or canonical(text).lstrip("+-") in ("inf", "infinity")
    if len(possible_marks) == 2 and "," in text and notation.mark is None:
        complaint = "is text whose comma may be a decimal or a thousands mark"
        return Fault("not_a_number", complaint, setting="decimal")
    if abs(Notation(notation.mark).read(text)) <= LARGEST_NUMBER and notation.read(text) == UNFIT:
        complaint = "is in a currency that the training file did not have"
        return Fault("not_a_number", complaint, setting="currency")
    if (notation.mark or ".") in possible_marks or (is_huge and text.isascii()):
        return Fault("out_of_range", "is beyond the range of float32")
    if possible_marks:
        complaint = f'is text with "{possible_marks[0]}" as its decimal mark'
        return Fault("not_a_number", complaint, setting="decimal")
    if _BASE64.fullmatch(text):
        return Fault(
            "not_a_number", "is text in base64; give Connect's converter decimal.format=NUMERIC"
        )
    return Fault("not_a_number", "is text, not a number")
