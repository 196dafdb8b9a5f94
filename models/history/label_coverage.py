"""The periods in which labels were coming in. Labels have no numbers in which a gap would show."""

import math
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.durations import DAY_S

# The first and the last labels may have wild times, so the third from each end counts.
_FEW = 3
_LONG_WEEKEND_S = 4 * DAY_S
_MOST_WAITS_FOR_A_LABEL = 50
_MOST_RECURRING_WAITS = 2


@dataclass(frozen=True)
class _Periods:
    """Each period is a stretch of time without a pause in the labels. The earliest comes first."""

    starts: Floats
    ends: Floats


class LabelCoverage:
    def __init__(self) -> None:
        self._count = 0
        self._first_few: list[float] = []
        self._last_few: list[float] = []
        self._days: set[int] = set()
        self._periods: _Periods | None = None

    def note_fraud(self, known_at: float) -> None:
        self._count += 1
        self._first_few = sorted([*self._first_few, known_at])[:_FEW]
        self._last_few = sorted([*self._last_few, known_at])[-_FEW:]
        self._days.add(math.floor(known_at / DAY_S))
        self._periods = None

    def covers(self, times: Floats, span_s: float) -> Flags:
        """Whether labels were coming in from the start of each window to its end."""
        if self._count < _FEW:
            return np.zeros(len(times), bool)
        self._periods = self._periods or self._find_periods()
        period = self._periods.starts.searchsorted(times - span_s, "right") - 1
        return (period >= 0) & (times <= self._periods.ends[period])

    def _find_periods(self) -> _Periods:
        """A period ends once no label has come for longer than the feed's own rhythm explains."""
        first, last = self._first_few[-1], self._last_few[0]
        days = DAY_S * np.array(sorted(self._days), float)
        days = days[(days + DAY_S > first) & (days <= last)]
        waits_s = np.diff(days)
        longest_wait_s = max(
            _LONG_WEEKEND_S,
            _MOST_WAITS_FOR_A_LABEL * (last - first) / self._count,
            _MOST_RECURRING_WAITS * _recurring_wait_s(waits_s),
        )
        holes = np.flatnonzero(waits_s - DAY_S > longest_wait_s)
        return _Periods(
            starts=np.append(first, days[holes + 1]),
            ends=np.append(days[holes] + DAY_S, last) + longest_wait_s,
        )


def _recurring_wait_s(waits_s: Floats) -> float:
    """A wait that has come a few times is the feed's rhythm, as with a weekly file of labels."""
    return float(np.sort(waits_s)[-_FEW]) if len(waits_s) >= _FEW else 0
