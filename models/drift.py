"""How far live features have moved from those that the model was trained on."""

import numpy as np

from fraudcore.contract.schema import Floats
from models.model import Model

_LEAST_SHARE = 1e-4  # an empty bin would make the index infinite


def stability_index(model: Model, sample: Floats) -> dict[str, float]:
    """The population stability index of each feature, over its training deciles."""
    indices = {}
    for feature, column in zip(model.manifest["features"], sample.T, strict=True):
        expected = np.maximum(feature["shares"], _LEAST_SHARE)
        counts = np.bincount(np.searchsorted(feature["edges"], column), minlength=len(expected))
        seen = np.maximum(counts / len(column), _LEAST_SHARE)
        indices[feature["name"]] = float(((seen - expected) * np.log(seen / expected)).sum())
    return indices
