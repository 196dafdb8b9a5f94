"""Scores a table offline, and says when its values are unlike those of the training rows."""

import csv
import io
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.rows import Rows
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.files.rows import read_chunks
from models.drift import Gaps, on_another_scale
from models.model import Model

log = logging.getLogger(__name__)

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_MOST_SAMPLED_ROWS = 2000


def scores_as_csv(data: DataFile, model: Model) -> Iterator[bytes]:
    likeness = _Likeness(model)
    for rows in read_chunks(data, model.schema, use=Use.SCORES):
        likeness.add(rows)
        columns = _score_rows(model, rows)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if rows.numbers[0] == 0:
            writer.writerow(columns.keys())
        writer.writerows(zip(*columns.values(), strict=True))
        yield text.getvalue().encode()
    likeness.warn()


def _score_rows(model: Model, rows: Rows) -> dict[str, list[Any]]:
    """Returns the output's columns, by their headings."""
    scores = model.score(rows.features)
    unscored = rows.numbers[~np.isfinite(scores)]
    if len(unscored) > 0:
        raise SetupError(f"The model's score for row {unscored[0]} is not finite.")
    columns = {
        "row": rows.numbers.tolist(),
        "score": scores.tolist(),
        "alert": model.alerts(scores).astype(int).tolist(),
    }
    if rows.ids is not None:
        columns["id"] = [_escape_formula(id_) for id_ in rows.ids]
    return columns


def _escape_formula(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    if cell.startswith(_STARTS_A_FORMULA):
        return "'" + cell
    return cell


class _Likeness:
    """Compares a table's features with the training rows', in flat memory."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._gaps = Gaps(model)
        self._gap_counts = np.zeros(len(self._gaps.gaps))
        self._rows = 0
        self._sample: Floats = np.empty((0, len(model.schema.features)))
        self._one_in = 1

    def add(self, rows: Rows) -> None:
        self._rows += len(rows)
        self._gap_counts += self._gaps.count(rows.features)
        sampled = rows.features[rows.numbers % self._one_in == 0]
        self._sample = np.vstack([self._sample, sampled])
        while len(self._sample) > _MOST_SAMPLED_ROWS:
            self._sample = self._sample[::2]
            self._one_in *= 2

    def warn(self) -> None:
        for gap, share in self._gaps.far_above_training(self._gap_counts, self._rows).items():
            log.warning("%s", gap.describe(share))
        if names := on_another_scale(self._model, self._sample):
            log.warning(
                "Most values of %s lie far from the training rows', so the scores may mean little. "
                "Are they in other units, or scaled?",
                ", ".join(names),
            )
