"""Dense neural networks in NumPy."""

from collections.abc import Callable

import numpy as np

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine

# The layers' outputs for this many rows stay in the processor's cache.
_ROWS_AT_ONCE = 500


def sigmoid(x: Floats) -> Floats:
    # Unlike 1 / (1 + exp(-x)), this form cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * x)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0.0, out=x),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
}
"""Each may overwrite what it is given."""


class Dense(Engine):
    """Layer `i` computes `activations[i](x @ weights_i + bias_i)`; the last has one unit.

    All of it is float64: float32 products differ in their last digits with the batch's size.
    """

    name = "NumPy"

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._layers = []
        width = inputs
        for i, activation in enumerate(arrays["activations"].tolist()):
            weights = arrays[f"weights_{i}"].astype(np.float64)
            bias = arrays[f"bias_{i}"].astype(np.float64)
            if weights.shape != (width, len(bias)):
                raise ValueError(f"layer {i} does not fit the one before it")
            width = len(bias)
            self._layers.append((weights, bias, ACTIVATIONS[activation]))
        if width != 1:
            raise ValueError("the last layer has more than one unit")

    def score(self, x: Floats) -> Floats:
        scores = np.empty(len(x))
        for first in range(0, len(x), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            scores[part] = self._through_the_layers(x[part])
        return scores

    def _through_the_layers(self, x: Floats) -> Floats:
        for weights, bias, activate in self._layers:
            x = x @ weights
            x += bias
            x = activate(x)
        return x[:, 0]
