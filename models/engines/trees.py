"""Tree ensembles: the C kernel where it was built, NumPy otherwise, with equal results."""

import numpy as np
from numpy.typing import NDArray

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays

try:
    from models.engines import _trees as kernel
except ImportError:
    kernel = None  # type: ignore[assignment]

_NODE = np.dtype([("threshold", "f4"), ("feature", "i4"), ("children", "i4", 2)])


class Trees:
    """Scores a row with the mean of the leaves that it reaches.

    The nodes of all trees are numbered together. A row goes to `children[node, 1]` if its
    `feature[node]` is above `threshold[node]`, else to `children[node, 0]`. A leaf is its own
    child and has a `value`.
    """

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        self._nodes = np.zeros(len(arrays["value"]), _NODE)
        for field in ("threshold", "feature", "children"):
            self._nodes[field] = arrays[field]
        self._values = arrays["value"].astype(np.float64).ravel()
        self._roots = arrays["roots"].astype(np.int32).ravel()
        self._check(inputs)
        self.name = "NumPy"
        self._forest = None
        if kernel:
            self.name = f"C ({kernel.WALK})"
            self._forest = kernel.prepare(
                self._values.tobytes(), self._nodes.tobytes(), self._roots.tobytes(), inputs
            )

    def score(self, x: Floats) -> Floats:
        return self.sum_leaves(x) / len(self._roots)

    def sum_leaves(self, x: Floats) -> Floats:
        rows = np.ascontiguousarray(x, np.float32)
        sums = np.zeros(len(rows))
        if self._forest:
            kernel.sum_leaves(self._forest, rows, sums)
        else:
            self._walk(rows, sums)
        return sums

    def _walk(self, rows: NDArray[np.float32], sums: Floats) -> None:
        """Takes every row down every tree together, one level at a time."""
        trees = len(self._roots)
        # There is one walk for each row and tree, and `reached` holds the node that each is at.
        reached = np.tile(self._roots, len(rows))
        moving = np.arange(len(reached))
        while len(moving):
            nodes = self._nodes[reached[moving]]
            is_above = rows[moving // trees, nodes["feature"]] > nodes["threshold"]
            children = np.where(is_above, nodes["children"][:, 1], nodes["children"][:, 0])
            has_moved = children != reached[moving]
            reached[moving] = children
            moving = moving[has_moved]
        for leaves in reached.reshape(len(rows), trees).T:
            sums += self._values[leaves]

    def _check(self, inputs: int) -> None:
        """The kernel trusts these indices. Children follow their parents, so every walk ends."""
        count = len(self._nodes)
        parents = np.arange(count)[:, None]
        children = self._nodes["children"]
        features = self._nodes["feature"]
        is_leaf = (children == parents).all(axis=1)
        is_branch = ((children > parents) & (children < count)).all(axis=1)
        if not (is_leaf | is_branch).all() or len(self._values) != count:
            raise ValueError("a tree's child is out of range")
        if not ((features >= 0) & (features < inputs)).all():
            raise ValueError("a tree's feature is out of range")
        if not len(self._roots) or not ((self._roots >= 0) & (self._roots < count)).all():
            raise ValueError("a tree's root is out of range")
