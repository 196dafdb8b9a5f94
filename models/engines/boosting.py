"""Gradient-boosted trees."""

import numpy as np

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays
from models.engines.dense import sigmoid
from models.engines.trees import Trees


class Boosting:
    """Scores a row with `sigmoid(bias + the sum of its leaves)`.

    Boosting compares float64 inputs, and the tree kernel float32. So the trees compare ranks:
    an input becomes the number of its feature's thresholds, `edges_i`, that lie below it.
    """

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._trees = Trees(arrays, inputs)
        self._edges = [arrays[f"edges_{i}"] for i in range(inputs)]
        self._bias = float(arrays["bias"])
        self.name = self._trees.name

    def score(self, x: Floats) -> Floats:
        ranks = [edges.searchsorted(column) for edges, column in zip(self._edges, x.T, strict=True)]
        return sigmoid(self._bias + self._trees.sum_leaves(np.array(ranks).T))
