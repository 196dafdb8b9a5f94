"""Scores a table offline, and says when its values are unlike those of the training rows."""

import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from fraudcore.contract.rows import Rows
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.files.rows import read_chunks
from models.drift import Likeness
from models.model import Model

log = logging.getLogger(__name__)

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def scores_as_csv(data: DataFile, model: Model) -> Iterator[bytes]:
    likeness = Likeness(model)
    for rows in read_chunks(data, model.schema, use=Use.SCORES):
        likeness.add(rows.features)
        if rows.numbers[0] == 0:
            yield b"row,score,alert\n" if rows.ids is None else b"row,score,alert,id\n"
        yield _score_rows(model, rows)
    for warning in likeness.warnings():
        log.warning("%s", warning)


def _score_rows(model: Model, rows: Rows) -> bytes:
    scores = model.score(rows.features)
    unscored = rows.numbers[~np.isfinite(scores)]
    if len(unscored) > 0:
        raise SetupError(f"The model's score for row {unscored[0]} is not finite.")
    alerts = model.alerts(scores).astype(int)
    columns = [_as_cells(rows.numbers), _as_cells(scores), _as_cells(alerts)]
    if rows.ids is not None:
        columns.append([_as_cell(id_).encode() for id_ in rows.ids])
    return b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n"


def _as_cells(numbers: NDArray[Any]) -> list[bytes]:
    """orjson writes them all in one call, with every digit, several times faster than Python."""
    array = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return array[1:-1].split(b",")


def _as_cell(text: str) -> str:
    # A leading apostrophe keeps a spreadsheet from running the cell as a formula.
    if text.startswith(_STARTS_A_FORMULA):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
