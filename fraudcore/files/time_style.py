"""Settles one way to read a whole column of times, or asks for it."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import islice
from typing import NoReturn

from fraudcore.contract.numbers import Notation, marks
from fraudcore.contract.sensitive import quotable
from fraudcore.contract.times import (
    ORDERS,
    TimeStyle,
    day_in_digits,
    join_parts,
    read_date,
    read_day,
)
from fraudcore.errors import SetupError
from fraudcore.files.cells import Request
from fraudcore.files.file import DataFile
from fraudcore.files.formats.opening import each_part

log = logging.getLogger(__name__)

NO_DATE = "is not a time with a date. See --time A,B, --time-format and --ignore"
# Dates written as one run of digits, by their length. Those of 6 and 10 could well be seconds.
_COMPACT_FORMATS = {
    6: "%y%m%d",
    8: "%Y%m%d",
    10: "%Y%m%d%H",
    12: "%Y%m%d%H%M",
    14: "%Y%m%d%H%M%S",
    17: "%Y%m%d%H%M%S%f",
}
_DAY_AND_HOUR = 10
_LENGTHS_IN_DOUBT = (6, _DAY_AND_HOUR)
_SURELY_NO_EPOCH = 12
_COMPACT_DATES_TRIED = 100_000
_LIKELY_YEARS = range(1970, 2070)
_SPREADSHEET_DAYS = (36_526, 51_136)
"""These are the years 2000 to 2039, as a spreadsheet counts."""
_UNLIKELY_SPAN_DAYS = 10 * 365
_LIKELY_SPAN_DAYS = 3 * 365


@dataclass(frozen=True)
class TimeColumn:
    file: DataFile
    name: str
    landmarks: Sequence[str]

    @cached_property
    def first(self) -> str | None:
        return next(self.texts(), None)

    def texts(self) -> Iterator[str]:
        """Goes through the table afresh, and leaves out empty cells."""
        for cells in each_part(self.file, self.landmarks):
            places = cells.find_time(self.name)
            for chunk in cells.chunks(Request(values=set(places))):
                for parts in zip(*(chunk.columns[place] for place in places), strict=True):
                    if text := join_parts(parts).strip():
                        yield text

    def refuse(self, example: str, fault: str) -> NoReturn:
        raise SetupError(f'{self.file}, column {self.name}: "{quotable(example)}" {fault}.')


def is_count(text: str, style: TimeStyle) -> bool:
    """Whether a column that starts with this text holds numbers, and not dates."""
    return not style.format and bool(marks(text))


def settle_style(
    column: TimeColumn, trained: TimeStyle | None, *, is_needed: bool
) -> TimeStyle | None:
    """Returns None for a column that is in doubt and can be done without."""
    try:
        return _style_of(column, trained)
    except SetupError as error:
        if is_needed:
            raise
        log.warning("The times are left out. %s", error)
        return None


def _style_of(column: TimeColumn, trained: TimeStyle | None) -> TimeStyle:
    """The user's word comes first, then what the column shows, then the training file's style."""
    given = column.file.time_style
    first = column.first
    if given.format or first is None:
        return given
    if trained and trained.format and not given.unit and read_date(first, trained):
        return trained
    if is_count(first, given):
        return given if given.unit else _style_of_numbers(column, first, trained)
    if given.unit:
        column.refuse(first, "is not a number, so --time-unit does not apply")
    if day_in_digits(first):
        return TimeStyle(order=given.order or _order_of_days(column, first, trained))
    if read_date(first, given) is None:
        column.refuse(first, NO_DATE)
    return given


def _style_of_numbers(column: TimeColumn, first: str, trained: TimeStyle | None) -> TimeStyle:
    compact = _compact_style(column, first)
    if compact and len(first) not in _LENGTHS_IN_DOUBT:
        return compact
    # As seconds, a date with its hour lies in 2032 or later, which a model does not make likely.
    if compact and (trained is None or (len(first) == _DAY_AND_HOUR and not trained.unit)):
        mend = f"write ISO dates, or pass --time-format {compact.format} or --time-unit seconds"
        column.refuse(first, f"may be a date or seconds: {mend}")
    if trained and trained.unit:
        return TimeStyle(unit=trained.unit)
    may_be_days = _is_day_number(first) and all(map(_is_day_number, column.texts()))
    # To a model that was trained on seconds, whole numbers are just more seconds.
    if may_be_days and (trained is None or not all(map(str.isdigit, column.texts()))):
        column.refuse(first, "may be a spreadsheet's day number: pass --time-unit days or seconds")
    return TimeStyle()


def _compact_style(column: TimeColumn, first: str) -> TimeStyle | None:
    """Returns the style in which the column's numbers are dates, if they are."""
    if len(first) not in _COMPACT_FORMATS or not first.isdigit():
        return None
    style = TimeStyle(format=_COMPACT_FORMATS[len(first)])
    for text in islice(column.texts(), _COMPACT_DATES_TRIED):
        moment = read_date(text, style)
        if moment is None or moment.year not in _LIKELY_YEARS or len(text) != len(first):
            # One bad date among dates has to be refused, and must not make epochs of the others.
            return style if len(first) >= _SURELY_NO_EPOCH and text != first else None
    return style


def _is_day_number(text: str) -> bool:
    earliest, latest = _SPREADSHEET_DAYS
    return any(earliest <= Notation(mark).read(text) < latest for mark in marks(text))


def _order_of_days(column: TimeColumn, first: str, trained: TimeStyle | None) -> str:
    orders = _possible_orders(column)
    if trained and trained.order in orders:
        return trained.order
    # 01-MAR-24 has its day first, as Oracle and spreadsheets write it, unless the column says not.
    names_its_month = re.search("-[A-Za-z]{3}-", first)
    if len(orders) > 1 and not names_its_month:
        mend = f"pass --date-order {' or '.join(orders)}, or --time-format"
        column.refuse(first, f"can be read in more than one order: {mend}")
    return orders[0]


def _possible_orders(column: TimeColumn) -> list[str]:
    """Returns at least one. A date that fits none is left to be refused with its line."""
    days: dict[str, list[date]] = {order: [] for order in ORDERS}
    seen = set()
    for text in column.texts():
        written = day_in_digits(text)
        if written is None or written in seen:
            continue
        seen.add(written)
        if "." in written and len(days) > 1:
            days.pop("mdy", None)  # Nobody puts the month first with dots.
        fitting = {order: day for order in days if (day := read_day(written, order))}
        if fitting:
            days = {order: [*days[order], day] for order, day in fitting.items()}
        if len(days) == 1 or not fitting:
            return list(days)[:1]

    # With the day taken for the year, one month's transactions are scattered over three decades.
    spans = {order: (max(read) - min(read)).days for order, read in days.items()}
    if min(spans.values()) <= _LIKELY_SPAN_DAYS:
        return [order for order, span in spans.items() if span < _UNLIKELY_SPAN_DAYS]
    return list(days)
