"""Gradient-boosted trees."""

import numpy as np

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine
from models.engines.dense import sigmoid
from models.engines.swaps import Swaps
from models.engines.trees import Trees


class Boosting(Engine):
    """Scores a row with `sigmoid(bias + the sum of its leaves)`.

    A branch's `threshold` is a place in `edges_i`, the float64 thresholds of its feature.
    """

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        thresholds = np.zeros(len(arrays["threshold"]))
        for feature in range(inputs):
            reads_it = arrays["feature"] == feature
            # A leaf names place 0 of feature 0, which may have no thresholds of its own.
            edges = np.append(arrays[f"edges_{feature}"], np.inf)
            thresholds[reads_it] = edges[arrays["threshold"][reads_it].astype(np.intp)]
        self._trees = Trees(arrays, thresholds, inputs)
        self._bias = float(arrays["bias"])
        self.name = self._trees.name

    def score(self, x: Floats) -> Floats:
        return sigmoid(self._bias + self._trees.sum_leaves(x))

    def score_swaps(self, swaps: Swaps) -> Floats:
        return sigmoid(self._bias + self._trees.sum_swaps(swaps))
