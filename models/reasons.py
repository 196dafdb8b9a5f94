"""Why a row scored as it did, by one method for every kind of model.

A feature's contribution is the mean of two changes in score: what the row loses when that feature
alone is set to its usual value, and what a wholly usual row gains from that feature alone. The
first finds features that are necessary, the second those that are sufficient.
"""

import numpy as np

from fraudcore.contract.schema import Floats
from models.model import Model

_CELLS_AT_ONCE = 1_000_000


def contributions(model: Model, features: Floats) -> Floats:
    """One for each cell of `features`. It costs two scores a cell."""
    step = max(1, _CELLS_AT_ONCE // (features.shape[1] * len(model.scaler.center)))
    parts = (features[first : first + step] for first in range(0, len(features), step))
    return np.concatenate([_contributions(model, part) for part in parts])


def _contributions(model: Model, features: Floats) -> Floats:
    count, width = features.shape
    own, usual = features[:, None, :], model.encoder.usual
    # Trial 0 of each half swaps nothing, and trial i swaps feature i - 1.
    swapped = np.eye(width + 1, width, k=-1, dtype=bool)
    trials = np.where(np.vstack([swapped, ~swapped]), usual, own)
    without, alone = model.score(trials.reshape(-1, width)).reshape(count, 2, -1).swapaxes(0, 1)
    return np.asarray((without[:, :1] - without[:, 1:] + alone[:, 1:] - alone[:, :1]) / 2)
