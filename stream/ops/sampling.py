"""What the metrics keep of each batch. Both kinds cost a few array operations a batch."""

from collections.abc import Sequence

import numpy as np

from fraudcore.contract.schema import Floats
from models.drift import stability_index
from models.model import Model

DRIFT_SAMPLE_ROWS = 5000
_FEWEST_FOR_DRIFT = 500
_SAMPLE_ONE_IN = 32


class Histogram:
    """prometheus-client's own takes one value at a time, which would cost more than scoring."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self.sum = 0.0
        self._bounds = np.array(bounds, float)
        self._counts = np.zeros(len(bounds) + 1, int)

    def add(self, value: float) -> None:
        self._counts[self._bounds.searchsorted(value)] += 1
        self.sum += value

    def add_all(self, values: Floats) -> None:
        # Searching is the slow part, and few scores lie above the first bound.
        above = values[values > self._bounds[0]]
        self._counts[0] += len(values) - len(above)
        self._counts += np.bincount(self._bounds.searchsorted(above), minlength=len(self._counts))
        self.sum += float(values.sum())

    def buckets(self) -> list[tuple[str, int]]:
        """Returns each upper bound, with the number of values up to it."""
        bounds = [str(bound) for bound in self._bounds.tolist()] + ["+Inf"]
        return list(zip(bounds, self._counts.cumsum().tolist(), strict=True))


class DriftSample:
    """A sample of the latest rows that one model has scored."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._rows = np.zeros((DRIFT_SAMPLE_ROWS, len(model.schema.features)))
        self._sampled = 0

    def add(self, features: Floats) -> None:
        first = self._sampled % DRIFT_SAMPLE_ROWS
        room = DRIFT_SAMPLE_ROWS - first
        rows = features[::_SAMPLE_ONE_IN][:room]
        self._rows[first : first + len(rows)] = rows
        self._sampled += len(rows)

    def drift(self) -> dict[str, float]:
        if self._sampled < _FEWEST_FOR_DRIFT:
            return {}
        return stability_index(self.model, self._rows[: self._sampled])
