"""Dates as people write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from dateutil import parser

_DAY_AND_MONTH = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(?:\d{4}|\d\d)\b")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))


def needs_order(cell: str) -> bool:
    """Whether it starts with a day and a month in digits, which countries put either way round."""
    return bool(_DAY_AND_MONTH.match(cell.strip()))


def settle_order(cells: Iterable[str]) -> str | None:
    """ "dmy" or "mdy", from the first date that can be read only one way."""
    for cell in cells:
        if found := _DAY_AND_MONTH.match(cell.strip()):
            if int(found[1]) > 12 or found[2] == ".":  # Nobody puts the month first with dots.
                return "dmy"
            if int(found[3]) > 12:
                return "mdy"
    return None


def parse(cell: str, order: str | None) -> datetime | None:
    cell = cell.strip()
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    found = _DAY_AND_MONTH.match(cell)
    if len(cell) > 60 or (found and int(found[3 if order == "dmy" else 1]) > 12):
        return None  # dateutil would quietly swap the day and the month.
    with suppress(ValueError, OverflowError):
        day_first = bool(found) and order == "dmy"
        one, other = (
            parser.parse(cell, default=d, dayfirst=day_first, tzinfos=_zone) for d in _DEFAULTS
        )
        # The two differ if part of the date came from the default.
        if one == other:
            return one
    return None


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError("zones' short names are ambiguous")
    return offset_s
