"""What every inference engine offers."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from fraudcore.contract.arrays import Floats

Arrays = Mapping[str, NDArray[Any]]


class Engine(Protocol):
    """An engine is built from a bundle's arrays and its number of inputs.

    Its constructor raises ValueError if the two do not fit together.
    """

    name: str

    def score(self, x: Floats) -> Floats:
        """Scores each row of scaled inputs from 0 to 1. Other rows never affect a row's score."""
