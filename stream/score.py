"""Scores a decoded batch."""

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.errors import BadRecordError
from models.model import Model
from stream.decode.batch import Batch


def score(batch: Batch, model: Model) -> tuple[Batch, Floats]:
    """A row whose score is not finite is refused: compared with a threshold, it would pass."""
    scores = model.score(batch.features)
    finite = np.isfinite(scores)
    if finite.all():
        return batch, scores
    error = BadRecordError("no_score", "The model's score for these values is not finite.")
    return batch.without(dict.fromkeys(np.flatnonzero(~finite).tolist(), error)), scores[finite]
