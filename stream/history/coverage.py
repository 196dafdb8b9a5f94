"""From which time on a partition's history has every transaction."""

import math
import statistics
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Floats

_FIRST_FEW = 5
_LEAST_PAUSE_S = 60.0


@dataclass(frozen=True)
class _SourceChange:
    """Earlier events from another source are whole until `ends_at`."""

    ends_at: float
    takes_up_by: float


class Coverage:
    def __init__(self) -> None:
        self.whole_from = math.inf
        """It is infinite while that is not known."""
        self._first_times: list[float] = []
        self._source_change: _SourceChange | None = None

    def note_gap(self) -> None:
        """Records are missing. Just after a change of source, the earlier one may have had them."""
        if self._source_change is None:
            self.whole_from = math.inf
            self._first_times = []

    def note_source_change(self, earlier_times: Floats, ends_at: float) -> None:
        """The next events are from another source, so only the times can show a gap.

        A wait of over twice the longest pause among `earlier_times` is taken for one.
        """
        if self._source_change and self._source_change.ends_at > ends_at:
            return
        times = np.append(np.sort(earlier_times[earlier_times <= ends_at]), ends_at)
        longest_pause_s = np.diff(times).max(initial=_LEAST_PAUSE_S)
        self._source_change = _SourceChange(ends_at, takes_up_by=ends_at + 2 * longest_pause_s)

    def note_events(self, times: Floats) -> None:
        """They are in the order of their arrival."""
        change = self._source_change
        if change and (times > change.ends_at).any():
            times = times[np.argmax(times > change.ends_at) :]
            self._source_change = None
            if times[0] > change.takes_up_by:
                self.note_gap()
        if self.whole_from == math.inf:
            self._first_times += times[: _FIRST_FEW - len(self._first_times)].tolist()
            # The median is taken so that one wild time does not decide.
            if len(self._first_times) == _FIRST_FEW:
                self.whole_from = statistics.median(self._first_times)
