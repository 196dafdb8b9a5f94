"""Reads a table's times."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats, Indices, Objects
from fraudcore.contract.keys import read_key
from fraudcore.contract.numbers import LARGEST_NUMBER
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import (
    LATEST_S,
    TimeStyle,
    all_seconds,
    counted_time,
    join_parts,
    read_dates,
    seconds,
)
from fraudcore.files.file import DataFile
from fraudcore.files.part import Part
from fraudcore.files.places import Use, needs_times
from fraudcore.files.time_style import NO_DATE, TimeColumn, is_count, settle_style


class TimeReader:
    def __init__(self, file: DataFile, schema: Schema, use: Use, landmarks: Sequence[str]) -> None:
        self._file = file
        self._landmarks = landmarks
        self._schema = schema
        self._is_needed = needs_times(schema, use)
        self._is_for_messages = use is not Use.SCORES
        self._is_settled = False
        self._style: TimeStyle | None = None
        """It stays None if the column is in doubt, and is not needed."""
        self._holds_counts = False

    def read(
        self, part: Part, places: list[int], row_numbers: Indices, *, may_be_empty: bool = False
    ) -> tuple[Floats, Objects | None]:
        """Returns the times in seconds, and as a message writes them."""
        if not places and self._schema.time is None:
            return row_numbers.astype(np.float64), None
        if places and not self._is_settled:
            self._settle()
        if not places or self._style is None:
            return np.full(part.size, np.nan), None
        if self._holds_counts:
            times, written = _read_counts(part.numbers(places[0]), self._style)
        else:
            moments = read_dates(_joined(part, places), self._style)
            times = all_seconds(moments)
            written = _as_texts(moments) if self._is_for_messages else []
        is_unread = np.isnan(times)
        if may_be_empty:
            is_unread &= [read_key(value) != "" for value in _joined(part, places)]
        if self._is_needed and is_unread.any():
            self._refuse(part, places, int(is_unread.argmax()), self._style)
        return times, np.array(written, object) if self._is_for_messages else None

    def _settle(self) -> None:
        self._is_settled = True
        name = self._file.time or self._schema.time
        assert name is not None
        column = TimeColumn(self._file, name, self._landmarks)
        self._style = settle_style(column, self._schema.time_style, is_needed=self._is_needed)
        if self._style:
            self._holds_counts = is_count(column.first or "", self._style)

    def _refuse(self, part: Part, places: list[int], row: int, style: TimeStyle) -> None:
        text = join_parts(tuple(part.values(place)[row] for place in places)).strip()
        if not text:
            complaint = "is empty, and every row needs a time"
        elif style.format:
            complaint = f"is not a time in the format {style.format}"
        elif self._holds_counts:
            complaint = f"is not a time in {style.unit or 'seconds'}"
        else:
            complaint = NO_DATE
        part.refuse(row, places[0], complaint, text)


def _joined(part: Part, places: list[int]) -> Any:
    if len(places) == 1:
        return part.values(places[0])
    return list(map(join_parts, zip(*map(part.values, places), strict=True)))


def _read_counts(counts: Floats, style: TimeStyle) -> tuple[Floats, list[Any]]:
    counts = np.where(np.abs(counts) <= LARGEST_NUMBER, counts, np.nan)
    if style.unit not in (None, "seconds"):
        moments = [counted_time(count, style.unit) for count in counts.tolist()]
        return all_seconds(moments), _as_texts(moments)
    if (np.abs(counts) < 2**63).all() and (counts == counts.round()).all():
        written: list[Any] = counts.astype(np.int64).tolist()
    else:
        written = [_as_written(count) for count in counts.tolist()]
    if (counts > LATEST_S).any():
        counts = np.array([seconds(count) for count in written], np.float64)
    return counts, written


def _as_texts(moments: list[datetime | None]) -> list[Any]:
    return [moment and str(moment) for moment in moments]


def _as_written(count: float) -> float | None:
    if count.is_integer() and abs(count) < 2**63:
        return int(count)
    return None if math.isnan(count) else count
