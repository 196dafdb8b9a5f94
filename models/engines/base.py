"""What every inference engine offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from fraudcore.contract.arrays import Floats
from models.engines.swaps import Swaps

Arrays = Mapping[str, NDArray[Any]]


class Engine(ABC):
    """An engine is built from a bundle's arrays and its number of inputs.

    Its constructor raises ValueError if the two do not fit together.
    """

    name: str

    @abstractmethod
    def score(self, x: Floats) -> Floats:
        """Scores each row of scaled inputs from 0 to 1. Other rows never affect a row's score."""

    def score_swaps(self, swaps: Swaps) -> Floats:
        """An engine replaces this if it has a quicker way to the same scores."""
        return swaps.try_each(self.score)
