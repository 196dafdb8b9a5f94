"""Card numbers, security codes and PINs, which stay out of bundles, alerts and logs."""

import re
from functools import lru_cache
from typing import Any

from fraudcore.contract.names import words_of
from fraudcore.contract.values import as_text, unquote

LEAST_CARD_NUMBER = 1e11
"""A smaller number has too few digits to be a card's."""

_SURELY_A_CODE = (
    r"cvv|cvc|\bca?v\b|\bsec(?:urity)? ?(?:code|cd)|card verification|verification value"
    r"|cryptogram|prüf(?:nummer|ziffer)"
)
# These also start other names, such as pin_change_days, so only a plain word may follow them.
_MAY_BE_A_CODE = r"\b(?:card ?)?(?:csc|cvn|cvd|cid|pin|track)"
_CARD = r"(?:\bpan|\bcc|card)"
_PLAIN_ENDING = (
    r"(?: ?(?:code|cd|number|num|nbr|no|value|val|raw|digits|block|data|entered|input))*$"
)
_CODE_NAME = re.compile(f"{_SURELY_A_CODE}|{_MAY_BE_A_CODE}{_PLAIN_ENDING}")
_CARD_NAME = re.compile(_CARD + _PLAIN_ENDING)
# Dots count only between groups of four or more digits, unlike those of an IP address.
_LONG_DIGITS = re.compile(r"[0-9]{4}(?:\.[0-9]{4,6}){2,3}|[0-9](?:[\s-]{0,3}[0-9]){11,}")
_DIGIT_GROUP = re.compile(r"\d+", re.ASCII)
_CARD_LENGTHS = range(12, 20)
_USUAL_LENGTH = 16
DIGITS_SHOWN = 4


@lru_cache(maxsize=10_000)
def names_a_code(name: str) -> bool:
    """`enteredCVV` and `pin_block` do. So does `cvv_match`, which `may_be_a_code` then clears."""
    return bool(_CODE_NAME.search(words_of(name)))


def names_a_card(name: str) -> bool:
    return bool(_CARD_NAME.search(words_of(name)))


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
        return stars[: end - DIGITS_SHOWN] + run[end - DIGITS_SHOWN : end] + stars[end:]

    return _LONG_DIGITS.sub(mask, text)


def quotable(text: str) -> str:
    """Shortens a cell or a name for a message, and hides anything that may be a card number."""
    return hide_long_numbers(text[:200])[:40]


def hide_long_numbers(text: str) -> str:
    return _LONG_DIGITS.sub("…", text)


def _end_of_checked_number(digits_and_gaps: str) -> int | None:
    """An expiry date or a code may stand beside the number, so each run of groups is tried."""
    groups = list(_DIGIT_GROUP.finditer(digits_and_gaps))
    for first in range(len(groups)):
        digits = ""
        ends = {}
        for group in groups[first : first + max(_CARD_LENGTHS)]:
            digits += group[0]
            if _is_card_number(digits):
                ends[len(digits)] = group.end()
        # One number in ten has a start that passes the check too.
        if ends:
            return ends.get(_USUAL_LENGTH, ends[min(ends)])
        # An expiry date may also follow with nothing between them.
        alone = groups[first]
        if len(alone[0]) == _USUAL_LENGTH + len("MMYY") and _is_card_number(
            alone[0][:_USUAL_LENGTH]
        ):
            return alone.start() + _USUAL_LENGTH
    return None


def _is_card_number(digits: str) -> bool:
    # Epochs start with 1. So do the cards of airlines and old ones of JCB, which have 15 digits.
    if len(digits) not in _CARD_LENGTHS or (digits[0] == "1" and len(digits) != 15):
        return False
    from_the_right = [int(digit) for digit in reversed(digits)]
    doubled = [sum(divmod(2 * digit, 10)) for digit in from_the_right[1::2]]
    return (sum(from_the_right[::2]) + sum(doubled)) % 10 == 0
