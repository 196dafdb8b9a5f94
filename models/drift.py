"""How far live features have moved from those that the model was trained on."""

import numpy as np

from fraudcore.contract.schema import Floats
from models.model import Model

# An empty bin would make the index infinite, so every bin counts as at least this share.
_LEAST_SHARE = 1e-4


def stability_index(model: Model, sample: Floats) -> dict[str, float]:
    """The population stability index of each feature, over its training deciles."""
    indices = {}
    for feature, column in zip(model.manifest.features, sample.T, strict=True):
        expected = np.maximum(feature.shares, _LEAST_SHARE)
        bins = np.searchsorted(feature.edges, column)
        counts = np.bincount(bins, minlength=len(expected))
        seen = np.maximum(counts / len(column), _LEAST_SHARE)
        terms = (seen - expected) * np.log(seen / expected)
        indices[feature.name] = float(terms.sum())
    return indices
