"""Notices values that are read without fault, but are not what the model or the user expects."""

import logging
import time

import numpy as np

from fraudcore.contract.arrays import Floats
from models.drift import Gap, Gaps, scale_warning
from models.model import Model
from stream.decode.batch import Batch
from stream.decode.wanted import Wanted
from stream.ops.absent_fields import unreported_fields
from stream.ops.quiet_log import QuietLog

log = logging.getLogger(__name__)

_RECENT_ROWS = 2000
_FEWEST_TO_JUDGE = 20
_SCALE_ROWS = 200
_JUDGE_SCALE_EVERY_S = 60


class GapWatch:
    """The agent's thread writes; the HTTP server's thread reads."""

    def __init__(self, model: Model) -> None:
        self.far_above_training: dict[Gap, float] = {}
        self._earlier_totals: dict[tuple[str, str], float] = {}
        self._log = QuietLog(log)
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

    def note(self, batch: Batch, model: Model, wanted: Wanted) -> None:
        """The batch has at least one row."""
        if model is not self._model:
            totals = self.totals
            self._start_on(model)
            self._earlier_totals = totals
        self._note_features(batch)
        self._note_scale(batch)
        for warning in unreported_fields(batch, wanted):
            self._log.warn(warning, warning)

    def _start_on(self, model: Model) -> None:
        self._model = model
        gaps = Gaps(model)
        self._counted = (gaps, np.zeros(len(gaps.gaps)))
        self._recent_counts = np.zeros(len(gaps.gaps))
        self._recent_rows = 0.0
        self._sample: list[Floats] = []
        self._judge_scale_at = 0.0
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
            self._log.warn(gap, gap.describe(share))

    def _note_scale(self, batch: Batch) -> None:
        """Once a minute, it gathers some rows and compares them with training's."""
        if time.monotonic() < self._judge_scale_at:
            return
        self._sample.extend(batch.features[:_SCALE_ROWS].copy())
        if len(self._sample) >= _SCALE_ROWS:
            if warning := scale_warning(self._model, np.array(self._sample)):
                self._log.warn("scale", warning)
            self._sample = []
            self._judge_scale_at = time.monotonic() + _JUDGE_SCALE_EVERY_S
