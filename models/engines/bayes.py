"""Gaussian naive Bayes."""

import numpy as np

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine
from models.engines.dense import sigmoid


class Bayes(Engine):
    """`priors`, `means` and `variances` have one entry per class, the legitimate one first."""

    name = "NumPy"

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._means = arrays["means"].reshape(2, inputs)
        self._variances = arrays["variances"].reshape(2, inputs)
        log_variances = np.log(self._variances).sum(axis=1)
        self._constants = np.log(arrays["priors"]) - 0.5 * log_variances

    def score(self, x: Floats) -> Floats:
        distances = ((x[:, None, :] - self._means) ** 2 / self._variances).sum(axis=2)
        log_likelihoods = self._constants - 0.5 * distances
        legitimate, fraud = log_likelihoods.T
        return sigmoid(fraud - legitimate)
