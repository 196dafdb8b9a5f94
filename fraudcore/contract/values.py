"""The rules that hold for a value of any kind: emptiness, text, yes or no, and ids."""

import math
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from typing import Any

LARGEST_EXACT_FLOAT = 2**53
LONGEST_TEXT = 256
"""An id, or other text that an alert carries, has at most this many characters."""
EMPTY_WORDS = frozenset(
    ("", "-", "\u2013", "\u2014", "\\n", "na", "n/a", "#n/a", "nan", "-nan", "+nan", "null", "none")
)

_NUMERAL = re.compile(r"(?:(-)|\+)?0*(\d+?)(?:(\.\d*[1-9])0*|[.,]0|\.0*)?", re.ASCII)
_LONGEST_NUMERAL = 40
YES_AND_NO = (("1", "0"), ("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"))
_YES = {yes: True for yes, _ in YES_AND_NO}
_NO = {no: False for _, no in YES_AND_NO}
_FRAUD = dict.fromkeys(("fraud", "fraudulent"), True)
_GENUINE = dict.fromkeys(
    ("genuine", "legit", "legitimate", "normal", "not fraud", "non-fraud"), False
)
FLAG_WORDS = _YES | _NO
_LABEL_WORDS = FLAG_WORDS | _FRAUD | _GENUINE


class NoValue(Enum):
    """Stands where a record gives no one value for a field. Unlike None, it is not an empty one."""

    ABSENT = "absent"
    AMBIGUOUS = "ambiguous"


@dataclass(frozen=True)
class Fault:
    """Why a value is refused."""

    reason: str
    """A dead letter's short, fixed code."""
    complaint: str
    """The rest of a sentence whose subject is the field or the cell. It never quotes the value."""
    setting: str | None = None
    """The feed file's key that could make it readable."""


EMPTY_FAULT = Fault("missing_field", "is empty, as it never was in training")
NO_VALUE_FAULTS = {
    NoValue.ABSENT: Fault("missing_field", "is absent"),
    NoValue.AMBIGUOUS: Fault("ambiguous_field", "is spelled in several ways"),
}


def as_text(value: Any) -> str | None:
    """A value as a CSV file would hold it. Something nested, absent or vast has no text."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer() and abs(value) < LARGEST_EXACT_FLOAT:
            return str(int(value))
        case Decimal():
            return f"{value:f}" if abs(value.adjusted()) < LONGEST_TEXT else None
        case list() | dict() | bytes() | NoValue():
            return None
    return str(value)


def unquote(text: str) -> str:
    """Some programs write every cell in single quotes, which a CSV reader leaves on."""
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1].strip()
    return text


def canonical(text: str) -> str:
    """One spelling for texts that differ only in case, spaces, quotes, or a number's zeros."""
    words = unicodedata.normalize("NFKC", unquote(text.strip("\0"))).casefold().split()
    text = " ".join(words)
    if len(text) <= _LONGEST_NUMERAL and (numeral := _NUMERAL.fullmatch(text)):
        text = "".join(numeral.groups(default=""))
        return "0" if text == "-0" else text
    return text


def read_flag(value: Any) -> bool | None:
    """Returns None for a value that says neither yes nor no."""
    return FLAG_WORDS.get(canonical(as_text(value) or ""))


def read_label(value: Any, fraud_value: str | None) -> bool | None:
    """Whether the value marks a fraud, or None if it cannot be told."""
    word = canonical(as_text(value) or "")
    if fraud_value is None:
        return _LABEL_WORDS.get(word)
    return word == canonical(fraud_value)


def read_id(value: Any) -> str | None:
    """Returns "" where there is no id, and None for a value that cannot be one."""
    if type(value) is int:
        return str(value) if -(2**63) <= value < 2**64 else None
    if value is None or value is NoValue.ABSENT:
        return ""
    if isinstance(value, str):
        return value if is_short_text(value) else None
    # A float with a fraction is no id, and a large one has lost digits.
    is_inexact = isinstance(value, float) and not (
        value.is_integer() and abs(value) < LARGEST_EXACT_FLOAT
    )
    if is_inexact or isinstance(value, bool):
        return None
    text = as_text(value)
    return text if is_short_text(text) else None


def is_short_text(value: Any) -> bool:
    """Whether an alert can carry it. Half a surrogate pair cannot be written as UTF-8."""
    if not isinstance(value, str) or len(value) > LONGEST_TEXT:
        return False
    return value.isascii() or not re.search("[\ud800-\udfff]", value)
