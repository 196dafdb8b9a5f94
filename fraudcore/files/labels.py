"""Reads a table of labels: a chargeback file, or what `export` has written."""

import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.durations import DAY_S
from fraudcore.contract.keys import fault_of_key, read_key
from fraudcore.contract.messages import FROM_REVIEW
from fraudcore.contract.names import closest, words_of
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import EARLIEST_DATE_S, TimeStyle, spell_time
from fraudcore.contract.values import as_text, read_label
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells
from fraudcore.files.file import DataFile
from fraudcore.files.formats.opening import column_names, each_part
from fraudcore.files.part import LONGEST_ID, Part
from fraudcore.files.places import Use, find_places
from fraudcore.files.survey import time_style_of
from fraudcore.files.times import TimeReader

ID = "transaction_id"
FRAUD = "fraud"
KNOWN_AT = "known_at"
MOST_MISTYPED = 2
"""This many of a file's dates may be wild, and say nothing about the rest."""
_LONGEST_WAIT_S = 3 * 365 * DAY_S
_OTHERS = ("source", "merchant", "card", "note")
_NAMES_A_DATE = re.compile(r"dat(?:e|um)|time|\b(?:day|dt|at|on|when|reported|received|raised)\b")
# A spreadsheet writes a day as its midnight. One with a zone, or an epoch, is meant as it stands.
_EXACT_MOMENT = re.compile(r":\d\d.*(?:Z|[+-]\d\d:?\d\d)$|^\d{9}")


@dataclass(frozen=True)
class LabelRow:
    place: str
    """It names the file and the line."""
    transaction_id: str
    fraud: bool
    known_at: float
    """It is NaN if the table does not say."""
    amount: float
    source: str
    merchant: str
    card: str
    note: str

    @property
    def is_review(self) -> bool:
        return self.source == FROM_REVIEW


class Wait(NamedTuple):
    """It runs from a transaction to its label."""

    happened_at: float
    known_at: float


def read_labels_of(table: DataFile, schema: Schema) -> list[LabelRow]:
    """Reads a table's --labels file, which is taken to be written in the same way."""
    assert table.labels
    style = TimeStyle(order=table.time_style.order)
    file = DataFile(
        [table.labels], encoding=table.encoding, fraud_value=table.fraud_value, time_style=style
    )
    return read_labels(file, time_style_of(table, schema).unit)


def read_labels(
    file: DataFile, unit: str | None = None, *, are_all_frauds: bool = False
) -> list[LabelRow]:
    """The file's id, label and time stand for its columns transaction_id, fraud and known_at.

    A number in known_at counts `unit`, unless the file has a unit of its own.
    """
    return list(_read(replace(file, omits_nulls=True), unit, are_all_frauds))


def require_one_clock(waits: Sequence[Wait], schema: Schema) -> None:
    """A time zone could explain a day, either way."""
    early = [wait for wait in waits if wait.known_at < wait.happened_at - DAY_S]
    late = [wait for wait in waits if wait.known_at > wait.happened_at + _LONGEST_WAIT_S]
    if not schema.frauds_by:
        # Today's labels may be for a replay of an old file. Only history could never count them.
        tomorrow = time.time() + DAY_S
        late = [wait for wait in late if not EARLIEST_DATE_S <= wait.known_at <= tomorrow]
    if len(early) + len(late) <= max(MOST_MISTYPED, len(waits) / 2):
        return
    odd_ones = max(early, late, key=len)
    how = "over a day before" if odd_ones is early else "years after"
    happened, known = (spell_time(time_s, schema.time_style.unit) for time_s in odd_ones[0])
    raise SetupError(
        f"Most of the labels are dated {how} their transactions, such as {known} for one of "
        f"{happened}, so the two are on different clocks. Give known_at on the transactions' clock."
    )


def unread_date_column(file: DataFile) -> str | None:
    """Names a column that may hold dates, if the table has none for known_at."""
    names = column_names(file, [file.id or ID, file.label or FRAUD])
    if file.time or closest(KNOWN_AT, names):
        return None
    return next((name for name in names if _NAMES_A_DATE.search(words_of(name))), None)


def is_fit_id(id_: str) -> bool:
    """Whether a table of labels can hold it."""
    return 0 < len(id_.strip()) <= LONGEST_ID and read_key(id_) is not None


def _read(file: DataFile, unit: str | None, are_all_frauds: bool) -> Iterator[LabelRow]:
    landmarks = [file.id or ID, file.label or FRAUD, file.time or KNOWN_AT]
    for cells in each_part(file, landmarks):
        schema = replace(_schema_of(cells, file, are_all_frauds), time_style=TimeStyle(unit=unit))
        others = [name for name in _OTHERS if cells.has(name)]
        places = find_places(cells, file, schema, others, Use.IN_TIME, earlier=None)
        assert places.id is not None
        part = Part(file, cells, places, landmarks, currencies={})
        time_reader = TimeReader(replace(file, paths=[cells.path]), schema, Use.IN_TIME, landmarks)
        for _ in part.chunks():
            frauds = [True] * part.size
            if places.label is not None:
                frauds = _frauds(part, places.label, file.fraud_value)
            texts = dict(zip(others, places.carried, strict=True))
            yield from map(
                LabelRow,
                map(part.name_row, range(part.size)),
                _ids(part, places.id),
                frauds,
                _known_ats(part, places.time, time_reader).tolist(),
                part.amounts(places.amount).tolist(),
                [text.casefold() for text in _texts(part, texts.get("source"))],
                _keys(part, texts.get("merchant")),
                _keys(part, texts.get("card")),
                _texts(part, texts.get("note")),
            )


def _schema_of(cells: Cells, file: DataFile, are_all_frauds: bool) -> Schema:
    cells.find(file.id or ID)
    if not are_all_frauds:
        cells.find(file.label or FRAUD, "; `labels import` has --label and --all-fraud")
    known_at = file.time or (KNOWN_AT if cells.has(KNOWN_AT) else None)
    return Schema(features=(), time=known_at, amount="amount", label=FRAUD, id=ID)


def _ids(part: Part, place: int) -> list[str]:
    ids = part.ids(place)
    for row, id_ in enumerate(ids):
        if not is_fit_id(id_):
            part.refuse(row, place, fault_of_key(id_).complaint)
    return ids


def _known_ats(part: Part, places: list[int], time_reader: TimeReader) -> Floats:
    """A label with only a day may have been known at its very end, and must not count before."""
    if not places:
        return np.full(part.size, math.nan)
    known_ats, _ = time_reader.read(part, places, np.arange(part.size), may_be_empty=True)
    at_midnight = (known_ats % DAY_S == 0) & (known_ats >= EARLIEST_DATE_S)
    for row in np.flatnonzero(at_midnight).tolist():
        if not _EXACT_MOMENT.search(as_text(part.values(places[0])[row]) or ""):
            known_ats[row] += DAY_S - 1
    return known_ats


def _frauds(part: Part, place: int, fraud_value: str | None) -> list[bool]:
    frauds = []
    for row, value in enumerate(part.values(place)):
        is_fraud = read_label(value, fraud_value) if as_text(value) else None
        if is_fraud is None:
            part.refuse(row, place, "says neither fraud nor genuine, as 1 and 0 or yes and no do")
        frauds.append(is_fraud)
    return frauds


def _texts(part: Part, place: int | None) -> list[str]:
    if place is None:
        return [""] * part.size
    return [as_text(value) or "" for value in part.values(place)]


def _keys(part: Part, place: int | None) -> list[str]:
    """One that cannot be a key, as when a spreadsheet has rounded it, counts as absent."""
    return [read_key(text) or "" for text in _texts(part, place)]
