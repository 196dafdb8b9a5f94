"""Times as people and programs write them. A date is in UTC unless it gives an offset."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, lru_cache
from itertools import repeat
from operator import sub
from typing import Any

import numpy as np
from dateutil import parser

from fraudcore.contract.arrays import Floats
from fraudcore.contract.values import as_text, unquote

ORDERS = ("dmy", "mdy", "ymd")
LATEST_S = 1e11
"""A number beyond this, the year 5000, is an epoch in milli-, micro- or nanoseconds."""
EARLIEST_DATE_S = 631_152_000
"""A time before this, the year 1990, is taken for a count from an unnamed start."""

_SECONDS_BY_UNIT = {
    "days": 86_400,
    "hours": 3600,
    "minutes": 60,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DAY_IN_DIGITS = re.compile(
    r"(?:[^\W\d]{2,9}[.,]? )?(\d{1,4})([-/. ])(\d\d?|(?<=-)[A-Za-z]{3})\2(\d{1,4})(?![\d:])"
)
_CLOCK_WITH_DOTS = re.compile(r"(?<=\d[ T])\d\d?\.\d\d(?:\.\d\d)?(?![\d.])")
_CLOCK = re.compile(r"(?<!\d)\d\d?:\d\d")
# In GMT+0200 people mean two hours ahead, where POSIX and dateutil mean two hours behind.
_ZONE_NAME_BEFORE_OFFSET = re.compile(r"(:\d\d[\d.]*(?: ?[AP]M)? ?)[A-Z]{3,5} ?(?=[-+]\d)")
_ZONE_NAME_IN_BRACKETS = re.compile(r"(?<=\d) \(.*\)$")
_TWO_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))
_LONGEST = 100


@dataclass(frozen=True)
class TimeStyle:
    """What a time's own text does not say about how to read it."""

    format: str | None = None
    """A strptime format."""
    unit: str | None = None
    """What a number counts. Without one it is seconds, or an epoch that its size explains."""
    order: str | None = None
    """One of ORDERS, for a date such as 01/02/03."""


def seconds(moment: object) -> float | None:
    """A time as seconds, from a number, a datetime or an ISO date."""
    if isinstance(moment, int | float):
        while LATEST_S < moment < LATEST_S * 1e9:
            moment /= 1000
        return moment
    with suppress(TypeError, ValueError):
        if not isinstance(moment, datetime):
            moment = datetime.fromisoformat(moment)  # type: ignore[arg-type]
        if moment.tzinfo:
            return moment.timestamp()
        return (moment - _EPOCH).total_seconds()
    return None


def all_seconds(moments: Sequence[datetime | None]) -> Floats:
    """It gives what `seconds` does, and NaN for None."""
    # If all have a zone or none has, no line of Python has to run for each.
    for epoch in (_EPOCH, _EPOCH.replace(tzinfo=UTC)):
        with suppress(TypeError):
            lengths = map(sub, moments, repeat(epoch))
            return np.fromiter(map(timedelta.total_seconds, lengths), np.float64, len(moments))
    return np.array([seconds(moment) for moment in moments], np.float64)


def spell_time(time_s: float, unit: str | None) -> str:
    """A time that is a real date is written as one, and any other as a count of `unit`."""
    if not EARLIEST_DATE_S <= time_s <= LATEST_S:
        return f"time {as_count(time_s, unit):.12g} ({unit or 'seconds'})"
    return str(_EPOCH + timedelta(seconds=round(time_s)))


def iso_date(time_s: float | None) -> str | None:
    """Gives None for a time that is no real date, such as the seconds since a file's start."""
    if time_s is None or not EARLIEST_DATE_S <= time_s <= LATEST_S:
        return None
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec="seconds")


def counted_time(count: float, unit: str | None) -> datetime | None:
    """Seconds give None: they stay a number, since they often count from an unnamed start."""
    if unit not in _SECONDS_BY_UNIT:
        return None
    with suppress(OverflowError, ValueError):
        return _start_of(unit) + timedelta(seconds=count * _SECONDS_BY_UNIT[unit])
    return None


def as_count(time_s: float, unit: str | None) -> float:
    """Gives the number that `counted_seconds` reads as this time."""
    if unit not in _SECONDS_BY_UNIT:
        return time_s
    since_start_s = time_s + (_EPOCH - _start_of(unit)).total_seconds()
    return since_start_s / _SECONDS_BY_UNIT[unit]


def _start_of(unit: str) -> datetime:
    return _SPREADSHEET_EPOCH if unit == "days" else _EPOCH


def counted_seconds(count: float, unit: str | None) -> float | None:
    """Gives None for a count that no date could have."""
    return seconds(count if unit in (None, "seconds") else counted_time(count, unit))


def join_parts(parts: tuple[Any, ...]) -> str:
    """Makes one text of a time that is spread over several fields."""
    return " ".join(unquote(as_text(part) or "") for part in parts)


def read_dates(values: Sequence[Any], style: TimeStyle) -> list[datetime | None]:
    return read_iso_dates(values, style) or [read_date(value, style) for value in values]


def read_iso_dates(values: Sequence[Any], style: TimeStyle) -> list[datetime | None] | None:
    """This is the quick way. It returns None unless every value is an ISO date with hyphens."""
    with suppress(TypeError, ValueError):
        text = "\n".join(values)
        may_be_misread = "." in text and _CLOCK_WITH_DOTS.search(text)
        if text.count("-") >= 2 * len(values) and not (style.format or may_be_misread):
            return list(map(datetime.fromisoformat, values))
    return None


def read_date(value: Any, style: TimeStyle) -> datetime | None:
    """Returns None for anything that is not a whole date in this style."""
    text = unquote(as_text(value) or "")
    if len(text) > _LONGEST:
        return None
    if style.format:
        return _read_in_format(text, style.format)
    if "." in text:  # Python would take 10.30 for three tenths of a second past ten.
        text = _CLOCK_WITH_DOTS.sub(lambda clock: clock[0].replace(".", ":"), text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return _read_free_form(text, style.order)


def _read_in_format(text: str, format_: str) -> datetime | None:
    with suppress(ValueError, re.error):
        # strptime takes fields of one digit too, so it would find an hour in 20240131.
        if not text.isdigit() or len(text) >= _fewest_digits(format_):
            return datetime.strptime(text, format_)
    return None


@cache
def _fewest_digits(format_: str) -> int:
    return len(_EPOCH.strftime(format_.replace("%f", "0")))


def day_in_digits(text: str) -> str | None:
    """The start of a date such as 01/02/03 10:00, if that can be read in more than one order."""
    found = _DAY_IN_DIGITS.match(unquote(text))
    return found[0] if found and len(found[1]) < 3 else None


@lru_cache(maxsize=10_000)
def read_day(text: str, order: str | None) -> date | None:
    """Reads the part of a date that comes before its clock."""
    found = _DAY_IN_DIGITS.fullmatch(text)
    if not found:
        moment = _parse_whole_date(text)
        return moment.date() if moment else None
    first, _, second, third = found.groups()
    if len(first) == 4:
        order = "ymd"
    if not second.isdigit() and order != "ymd":
        order = "dmy"
    if order is None:
        return None
    year = "%Y" if 4 in (len(first), len(third)) else "%y"
    directives = {"y": year, "m": "%m" if second.isdigit() else "%b", "d": "%d"}
    pattern = " ".join(directives[part] for part in order)
    with suppress(ValueError):
        return datetime.strptime(f"{first} {second} {third}", pattern).date()
    return None


def _read_free_form(text: str, order: str | None) -> datetime | None:
    """Days and clocks repeat, so each is read apart from the other and remembered."""
    text = _ZONE_NAME_BEFORE_OFFSET.sub(r"\1", _ZONE_NAME_IN_BRACKETS.sub("", text))
    if found := _DAY_IN_DIGITS.match(text):
        cut = found.end()
    elif found := _CLOCK.search(text):
        cut = found.start()
    else:
        return _parse_whole_date(text)
    day = read_day(text[:cut], order)
    clock = _read_clock(text[cut:])
    if day and clock:
        return datetime.combine(day, clock)
    # The year may follow the clock. But dateutil would guess at the order of a day in digits.
    return None if _DAY_IN_DIGITS.search(text) else _parse_whole_date(text)


@lru_cache(maxsize=100_000)
def _read_clock(text: str) -> time | None:
    text = text.strip(" ,T-")
    if re.fullmatch(r"\d\d?(?: \d\d?){0,2}", text):  # It has come from columns of its own.
        text = ":".join(part.zfill(2) for part in text.split())
    with suppress(ValueError):
        return time.fromisoformat(text or "00:00")
    with suppress(ValueError, OverflowError):
        default = _TWO_DEFAULTS[0]
        moment = parser.parse(text, default=default, tzinfos=_zone)
        if moment.date() == default.date():
            return moment.timetz()
    return None


def _parse_whole_date(text: str) -> datetime | None:
    # Digits alone are a count, whatever date they might spell.
    if re.fullmatch(r"[-+\d.,]*", text):
        return None
    with suppress(ValueError, ArithmeticError):
        one, other = (parser.parse(text, default=day, tzinfos=_zone) for day in _TWO_DEFAULTS)
        # The two differ if part of the date came from the default.
        if one == other:
            return one
    return None


def _zone(name: str | None, offset_s: int | None) -> int | None:
    if name and offset_s is None:
        raise ValueError("zones' short names are ambiguous")
    if offset_s and abs(offset_s) >= _SECONDS_BY_UNIT["days"]:
        raise ValueError("no zone is a whole day from UTC")
    return offset_s
