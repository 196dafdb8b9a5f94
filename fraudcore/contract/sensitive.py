"""Card numbers, security codes and PINs, which stay out of bundles, alerts and logs."""

import re
from functools import lru_cache
from typing import Any

from fraudcore.contract.values import as_text, unquote

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PLAIN_ENDING = r"(?: (?:code|number|num|nbr|no|value|digits|block|data|entered|input|given))*$"
_CODE_NAME = re.compile(
    r"(?:cvv|cvc|\b(?:card ?)?(?:csc|cvn|cvd|cid|pin|track)|security ?code|card verification)"
    + _PLAIN_ENDING
)
_CARD_NAME = re.compile(r"(?:\bpan|\bcc|card|account)(?:number|num|no| id)?" + _PLAIN_ENDING)
_LONG_DIGITS = re.compile(r"\d(?:[ -]?\d){11,}", re.ASCII)
_DIGIT_GROUP = re.compile(r"\d+", re.ASCII)
_CARD_LENGTHS = range(12, 20)
_DIGITS_SHOWN = 4


@lru_cache(maxsize=10_000)
def names_a_code(name: str) -> bool:
    """`enteredCVV` and `pin_block` do, and `cvv_match` does not."""
    return bool(_CODE_NAME.search(_words(name)))


def names_a_card(name: str) -> bool:
    return bool(_CARD_NAME.search(_words(name)))


def may_be_a_code(value: Any) -> bool:
    """A column with a code's name may only say whether one was used, or how the check went."""
    return len(re.findall(r"\d", unquote(as_text(value) or ""))) >= 3


def holds_a_card_number(text: str) -> bool:
    return mask_card_numbers(text) != text


def mask_card_numbers(text: str, field: str = "") -> str:
    """Leaves the last four digits of each. One is known by its check digit or its field's name."""

    def mask(found: re.Match[str]) -> str:
        run = found[0]
        end = _end_of_checked_number(run)
        if end is None and not names_a_card(field):
            return run
        end = end or len(run)
        stars = re.sub(r"\d", "*", run)
        return stars[: end - _DIGITS_SHOWN] + run[end - _DIGITS_SHOWN : end] + stars[end:]

    return _LONG_DIGITS.sub(mask, text)


def quotable(text: str) -> str:
    """Shortens a cell or a name for a message, and hides anything that may be a card number."""
    return hide_long_numbers(text[:200])[:40]


def hide_long_numbers(text: str) -> str:
    return _LONG_DIGITS.sub("…", text)


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).casefold()


def _end_of_checked_number(digits_and_gaps: str) -> int | None:
    """An expiry date or a code may stand beside the number, so each run of groups is tried."""
    groups = list(_DIGIT_GROUP.finditer(digits_and_gaps))
    for first in range(len(groups)):
        digits = ""
        for group in groups[first : first + max(_CARD_LENGTHS)]:
            digits += group[0]
            if _is_card_number(digits):
                return group.end()
    return None


def _is_card_number(digits: str) -> bool:
    # Epochs start with 1. So do the cards of airlines and old ones of JCB, which have 15 digits.
    if len(digits) not in _CARD_LENGTHS or (digits[0] == "1" and len(digits) != 15):
        return False
    from_the_right = [int(digit) for digit in reversed(digits)]
    doubled = [sum(divmod(2 * digit, 10)) for digit in from_the_right[1::2]]
    return (sum(from_the_right[::2]) + sum(doubled)) % 10 == 0
