"""The trials that reasons are worked out from. Each swaps one feature of a row for another's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Floats, Indices

# This many stay in the processor's cache.
_CELLS_AT_ONCE = 30_000


@dataclass(frozen=True)
class Swaps:
    """Each row of `x` is tried in two series, and their scores have the shape `shape`.

    The first series starts from the row and swaps in the usual row's values. The second starts from
    the usual row and swaps in the row's. Trial 0 swaps nothing, and trial i swaps feature i - 1.
    """

    x: Floats
    usual: Floats
    """These two are an engine's inputs."""
    owners: Indices
    """The feature that each input is made from."""
    feature_count: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.x), 2, 1 + self.feature_count

    def try_each(self, score: Callable[[Floats], Floats]) -> Floats:
        """Writes every trial out as a row of its own, and scores it."""
        is_swapped = self.owners == np.arange(-1, self.feature_count)[:, None]
        is_usual = np.vstack([is_swapped, ~is_swapped])
        scores = np.empty((len(self.x), len(is_usual)))
        rows_at_once = max(1, _CELLS_AT_ONCE // is_usual.size)
        for first in range(0, len(self.x), rows_at_once):
            part = slice(first, first + rows_at_once)
            trials = np.where(is_usual, self.usual, self.x[part, None, :])
            scores[part] = score(trials.reshape(-1, len(self.usual))).reshape(len(trials), -1)
        return scores.reshape(self.shape)
