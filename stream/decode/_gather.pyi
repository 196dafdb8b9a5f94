from collections.abc import Callable, Iterator, Mapping
from typing import Any

from fraudcore.contract.arrays import Floats

def gather(
    documents: Iterator[Any],
    top: Mapping[str | int, tuple[Any, ...]],
    find: Callable[[Any], dict[int, Any]],
    targets: tuple[tuple[Any, ...], ...],
    matrix: Floats,
    height: int,
    width: int,
    /,
) -> None: ...
