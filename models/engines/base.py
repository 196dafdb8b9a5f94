"""What every inference engine offers."""

from collections.abc import Mapping
from typing import Any, Protocol

from numpy.typing import NDArray

from fraudcore.contract.schema import Floats

Arrays = Mapping[str, NDArray[Any]]


class Engine(Protocol):
    """Built from a bundle's arrays and its number of inputs; raises ValueError if they clash."""

    name: str

    def score(self, x: Floats) -> Floats:
        """One score from 0 to 1 for each row of scaled inputs, whatever rows stand beside it."""
