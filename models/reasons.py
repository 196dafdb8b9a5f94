"""Why a row scored as it did, by one method for every kind of model.

A feature's contribution is the mean of two changes in score: what the row loses when that feature
alone is set to its usual value, and what a wholly usual row gains from that feature alone. The
first finds features that are necessary, the second those that are sufficient.
"""

import numpy as np

from fraudcore.contract.arrays import Floats, Indices
from models.model import Model

MOST_REASONS = 5


def shown_effects(model: Model, features: Floats) -> Floats:
    """The contributions, rounded as people see them."""
    return np.nan_to_num(contributions(model, features)).round(4)


def largest_rises(effects: Floats) -> tuple[Indices, Indices]:
    """The rows and columns of the features that did most to raise a score, the largest first."""
    ranked = np.argsort(-effects, kind="stable")[:, :MOST_REASONS]
    rows, ranks = np.nonzero(np.take_along_axis(effects, ranked, axis=1) > 0)
    return rows, ranked[rows, ranks]


def contributions(model: Model, features: Floats) -> Floats:
    """Returns a contribution for each cell of `features`."""
    scores = model.score_swaps(features)
    whole_row = scores[:, 0, :1]
    without_feature = scores[:, 0, 1:]
    usual_row = scores[:, 1, :1]
    feature_alone = scores[:, 1, 1:]
    return np.asarray((whole_row - without_feature + feature_alone - usual_row) / 2)
