import numpy as np
from numpy.typing import NDArray

WALK: str

def prepare(values: bytes, nodes: bytes, roots: bytes, features: int, /) -> object: ...
def sum_leaves(forest: object, x: NDArray[np.float32], sums: NDArray[np.float64], /) -> None: ...
