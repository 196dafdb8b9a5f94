"""When a column or a field has the name that a model asks for."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

# A gap between two digits is kept, since V1_1 is not V11. So is the one that starts `_id`.
_GAP_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s_-]+(?=\d)")
_INNER_GAP = re.compile(r"(?<=[^\s_.-])[\s_-]+(?=[^\s_.-])")
_WORD = re.compile(r"[A-Z]+(?![a-zü])|[A-Z]?[a-zü]+")


def normalise(name: str) -> str:
    """Leaves out letter case and outer spaces."""
    return name.strip().casefold()


@lru_cache(maxsize=10_000)
def loosen(name: str) -> str:
    """Also leaves out how words are joined, so `City Pop`, `cityPop` and `city_pop` are equal."""
    name = _GAP_BETWEEN_DIGITS.sub("\0", normalise(name))
    return _INNER_GAP.sub("", name)


def words_of(name: str) -> str:
    """Gives `card id` for `cardID` and for `CARD_ID`."""
    return " ".join(_WORD.findall(name)).casefold()


def closest(name: str, candidates: Iterable[str]) -> list[str]:
    """The candidates that spell `name` most nearly. More than one means that it is ambiguous."""
    loose_name = loosen(name)
    alike = [candidate for candidate in candidates if loosen(candidate) == loose_name]
    but_for_case = [candidate for candidate in alike if normalise(candidate) == normalise(name)]
    exact = [candidate for candidate in but_for_case if candidate == name]
    return exact or but_for_case or alike


def likeness(name: str, other: str) -> float:
    """It goes from 0, for names with no letter in common, to 1."""
    return SequenceMatcher(None, loosen(name), loosen(other)).ratio()


def nearest(name: str, candidates: Iterable[str]) -> str:
    """The one to suggest in place of a name that is none of them."""
    return max(candidates, key=lambda candidate: likeness(name, candidate))


def is_one_slip_from(name: str, other: str) -> bool:
    """Whether one letter is added, dropped or changed, or two neighbours are swapped."""
    name, other = loosen(name), loosen(other)
    while name and name[:1] == other[:1]:
        name, other = name[1:], other[1:]
    swapped = name[:2][::-1] + name[2:]
    return other in (name[1:], swapped) or other[1:] in (name, name[1:])
