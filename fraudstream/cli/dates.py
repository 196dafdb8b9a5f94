"""Reads the options that take a date, such as --test-from."""

import re

from fraudcore.contract.schema import Schema
from fraudcore.contract.times import TimeStyle, counted_seconds, read_date, seconds
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile

_NUMBER = re.compile(r"-?\d{1,19}(\.\d+)?")
_DAY_IN_DIGITS = re.compile(r"(19|20)\d\d[01]\d[0-3]\d")


def moment(option: str, text: str | None, style: TimeStyle) -> float | None:
    """Reads an ISO date, or a number that is written as the times of this style are."""
    if text is None:
        return None
    is_a_day = _DAY_IN_DIGITS.fullmatch(text) and not style.unit
    if is_a_day or not _NUMBER.fullmatch(text):
        time_s = seconds(text)
    elif style.format:
        time_s = seconds(read_date(text, style))
    else:
        time_s = counted_seconds(float(text), style.unit)
    if time_s is None:
        raise SetupError(
            f"{option} takes 2026-01-31, 2026-01-31T09:00, or a number as the time column has "
            f"them; not {text}."
        )
    return time_s


def moment_in_table(
    option: str, text: str | None, table: DataFile, trained: Schema | None = None
) -> float | None:
    """`trained` is the schema of the bundle that will read the table, if one will."""
    from fraudcore.files.survey import time_style_of

    # Only a number depends on the table, so nothing else has to wait for a look at it.
    is_number = text is not None and _NUMBER.fullmatch(text)
    return moment(option, text, time_style_of(table, trained) if is_number else TimeStyle())
