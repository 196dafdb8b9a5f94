"""Turns a Keras network into the arrays that models/engines/dense.py reads."""

import os
from typing import Any

import numpy as np

from fraudcore.contract.schema import Floats
from fraudcore.errors import SetupError
from model_training.export.from_sklearn import dense
from model_training.kinds.fitted import Exported
from model_training.tensorflow_setup import keras
from models.engines.dense import ACTIVATIONS

_IDLE_WHEN_SCORING = ("InputLayer", "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise")


def network_scores(network: Any, x: Floats) -> Floats:
    return np.asarray(network(x.astype(np.float32), training=False), np.float64)[:, -1]


def load_network(path: os.PathLike[str]) -> Any:
    return keras.saving.load_model(path, compile=False, safe_mode=True)


def export_network(network: Any) -> Exported:
    """Takes a plain stack of layers. Each becomes `activation(x @ weights + bias)`."""
    layers = []
    width = network.inputs[0].shape[-1]
    for layer in network.layers:
        kind = type(layer).__name__
        if kind in _IDLE_WHEN_SCORING:
            continue
        weights, bias, activation = _as_dense(layer, kind, width)
        width = len(bias)
        if activation == "softmax" and width == 2 and layer is network.layers[-1]:
            contrast = np.array([[-1.0], [1.0]])
            weights, bias, activation = weights @ contrast, bias @ contrast, "sigmoid"
        if activation not in ACTIVATIONS:
            raise SetupError(f"Layer {layer.name}: the {activation} activation is not supported.")
        layers.append((weights, bias, activation))
    if len(bias) != 1 or activation != "sigmoid":
        raise SetupError("The network must end in one sigmoid unit, or in a softmax of two.")
    return dense(layers)


def _as_dense(layer: Any, kind: str, width: int) -> tuple[Floats, Floats, str]:
    if kind == "Dense":
        bias = layer.bias.numpy() if layer.use_bias else np.zeros(layer.units)
        return layer.kernel.numpy(), bias, layer.activation.__name__
    if kind in ("BatchNormalization", "Normalization"):  # each scales and shifts every input
        zeros, ones = (np.full((1, width), fill, np.float32) for fill in (0, 1))
        shift = np.asarray(layer(zeros), np.float64)[0]
        return np.diag(np.asarray(layer(ones), np.float64)[0] - shift), shift, "linear"
    if kind == "Activation":
        return np.eye(width), np.zeros(width), layer.activation.__name__
    if kind == "ReLU" and layer.max_value is None and not (layer.negative_slope or layer.threshold):
        return np.eye(width), np.zeros(width), "relu"
    raise SetupError(f"Layer {layer.name} is a {kind}, which is not supported.")
