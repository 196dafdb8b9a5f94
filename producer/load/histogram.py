"""Durations, kept in an HDR histogram."""

from collections.abc import Sequence

import numpy as np
from hdrh.histogram import HdrHistogram

_LONGEST_US = 3_600_000_000
_DIGITS = 3
_MOST_UNRECORDED = 1_000_000


class Durations:
    def __init__(self) -> None:
        self._histogram = HdrHistogram(1, _LONGEST_US, _DIGITS)
        self._unrecorded: list[float] = []

    def add(self, seconds: Sequence[float]) -> None:
        """Puts off recording them, which is slow enough to delay the load being measured."""
        self._unrecorded += seconds
        if len(self._unrecorded) > _MOST_UNRECORDED:
            self._record()

    def summary_ms(self) -> dict[str, float]:
        self._record()
        percentiles = {"p50": 50, "p99": 99, "p99.9": 99.9, "max": 100}
        return {
            name: self._histogram.get_value_at_percentile(percentile) / 1000
            for name, percentile in percentiles.items()
        }

    def _record(self) -> None:
        microseconds = np.ceil(1e6 * np.array(self._unrecorded)).clip(1, _LONGEST_US)
        # Rounding up to the histogram's precision leaves only a few thousand values to record.
        digits = np.floor(np.log10(microseconds)) + 1
        step = 10 ** (digits - _DIGITS).clip(0)
        rounded = np.ceil(microseconds / step) * step
        values, counts = np.unique(rounded, return_counts=True)
        for value, count in zip(values.tolist(), counts.tolist(), strict=True):
            self._histogram.record_value(int(value), count)
        self._unrecorded = []
