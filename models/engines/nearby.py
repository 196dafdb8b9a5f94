"""Engines that compare a row with stored training rows: nearest neighbours and the RBF SVM."""

from abc import abstractmethod

import numpy as np

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine
from models.engines.dense import sigmoid

_DISTANCES_AT_ONCE = 4_000_000


class _Nearby(Engine):
    name = "NumPy"

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._weights = arrays["weights"].astype(np.float64)
        self._rows = arrays["rows"].reshape(len(self._weights), inputs)
        self._squared_norms = (self._rows**2).sum(axis=1)

    def score(self, x: Floats) -> Floats:
        scores = np.empty(len(x))
        rows_at_once = max(1, _DISTANCES_AT_ONCE // len(self._rows))
        for first in range(0, len(x), rows_at_once):
            block = x[first : first + rows_at_once]
            # The squared distance |a - b|² is expanded to |a|² - 2ab + |b|², a matrix product.
            squared = (-2 * block) @ self._rows.T
            squared += self._squared_norms
            squared += (block**2).sum(axis=1)[:, None]
            scores[first : first + rows_at_once] = self._from_distances(squared)
        return scores

    @abstractmethod
    def _from_distances(self, squared: Floats) -> Floats: ...


class Neighbours(_Nearby):
    """Scores a row with the mean of `weights`, the labels, over its `k` nearest `rows`."""

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        super().__init__(arrays, inputs)
        self._k = int(arrays["k"])

    def _from_distances(self, squared: Floats) -> Floats:
        nearest = np.argpartition(squared, self._k - 1, axis=1)[:, : self._k]
        return np.asarray(self._weights[nearest].mean(axis=1))


class RadialSvm(_Nearby):
    """Scores a row with the sigmoid of its margin, which ranks rows but is no probability."""

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        super().__init__(arrays, inputs)
        self._gamma = float(arrays["gamma"])
        self._bias = float(arrays["bias"])

    def _from_distances(self, squared: Floats) -> Floats:
        return sigmoid(np.exp(-self._gamma * squared) @ self._weights + self._bias)
