import numpy as np
from numpy.typing import NDArray

WALK: str

def prepare(
    nodes: bytes,
    node_edges: bytes,
    values: bytes,
    edges: bytes,
    first_edges: bytes,
    combinations: bytes,
    parts: bytes,
    splits: bytes,
    leaves: bytes,
    trees: bytes,
    fewest_for_block: int,
    adds_in_float32: bool,
    /,
) -> object: ...
def sum_leaves(forest: object, x: NDArray[np.float64], sums: NDArray[np.float64], /) -> None: ...
def sum_swaps(
    forest: object,
    x: NDArray[np.float64],
    usual: NDArray[np.float64],
    owners: NDArray[np.int32],
    feature_count: int,
    sums: NDArray[np.float64],
    /,
) -> None: ...
