"""Dense neural networks in NumPy."""

from collections.abc import Callable

import numpy as np

from fraudcore.contract.schema import Floats
from models.engines.base import Arrays


def sigmoid(x: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # unlike 1 / (1 + exp(-x)), this cannot overflow


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0.0),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
}


class Dense:
    """Layer `i` computes `activations[i](x @ weights_i + bias_i)`; the last has one unit.

    All of it is float64: float32 products differ in their last digits with the batch's size.
    """

    name = "NumPy"

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._layers = []
        for i, activation in enumerate(arrays["activations"].tolist()):
            weights, bias = (
                arrays[f"{part}_{i}"].astype(np.float64) for part in ("weights", "bias")
            )
            if weights.shape != (inputs, len(bias)):
                raise ValueError(f"layer {i} does not fit the one before it")
            inputs = len(bias)
            self._layers.append((weights, bias, ACTIVATIONS[activation]))
        if inputs != 1:
            raise ValueError("the last layer has more than one unit")

    def score(self, x: Floats) -> Floats:
        for weights, bias, activate in self._layers:
            x = x @ weights
            x += bias
            x = activate(x)
        return x[:, 0]
