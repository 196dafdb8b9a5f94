"""Notices values that are scored or carried, but say nothing. The log and the metrics show them."""

import logging
import time
from collections.abc import Sequence

import numpy as np

from fraudcore.contract.values import NoValue, as_text
from models.drift import Gap, Gaps
from models.model import Model
from stream.decode.batch import Batch

log = logging.getLogger(__name__)

_RECENT_ROWS = 2000
_FEWEST_TO_JUDGE = 20
_REPEAT_EVERY_S = 600


class GapWatch:
    """The agent's thread writes; the HTTP server's thread reads."""

    def __init__(self, model: Model, carry: Sequence[str]) -> None:
        self.far_above_training: dict[Gap, float] = {}
        self._carry = carry
        self._earlier_totals: dict[tuple[str, str], float] = {}
        self._quiet_until: dict[object, float] = {}
        self._start_on(model)

    @property
    def totals(self) -> dict[tuple[str, str], float]:
        """By feature and kind, over every model that has been live."""
        gaps, counts = self._counted
        totals = dict(self._earlier_totals)
        for gap, count in zip(gaps.gaps, counts.tolist(), strict=True):
            key = (gap.feature, gap.kind)
            totals[key] = totals.get(key, 0) + count
        return totals

    def note(self, batch: Batch, model: Model) -> None:
        """The batch has at least one row."""
        if model is not self._model:
            totals = self.totals
            self._start_on(model)
            self._earlier_totals = totals
        self._note_features(batch)
        for name in self._carry:
            self._note_carried(name, batch.fields[name])

    def _start_on(self, model: Model) -> None:
        self._model = model
        gaps = Gaps(model)
        self._counted = (gaps, np.zeros(len(gaps.gaps)))
        self._recent_counts = np.zeros(len(gaps.gaps))
        self._recent_rows = 0.0
        self.far_above_training = {}

    def _note_features(self, batch: Batch) -> None:
        gaps, totals = self._counted
        if not gaps.gaps:
            return
        counts = gaps.count(batch.features)
        totals += counts
        # Older rows fade, so that these follow the last few thousand.
        kept = _RECENT_ROWS / (_RECENT_ROWS + len(batch))
        self._recent_counts = kept * self._recent_counts + counts
        self._recent_rows = kept * self._recent_rows + len(batch)
        if round(self._recent_rows) < _FEWEST_TO_JUDGE:
            return
        self.far_above_training = gaps.far_above_training(self._recent_counts, self._recent_rows)
        for gap, share in self.far_above_training.items():
            self._warn(gap, gap.describe(share))

    def _note_carried(self, name: str, values: list[object]) -> None:
        if any(as_text(value) is not None for value in values):
            return
        if values[0] is NoValue.ABSENT:
            self._warn(name, f"--carry {name}: the latest transactions have no such field.")
        else:
            self._warn(name, f"--carry {name} is not one value: name one in it, as in {name}.id.")

    def _warn(self, subject: object, message: str) -> None:
        if time.monotonic() >= self._quiet_until.get(subject, 0):
            self._quiet_until[subject] = time.monotonic() + _REPEAT_EVERY_S
            log.warning("%s", message)
