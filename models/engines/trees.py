"""Tree ensembles: the C kernel where it was built, NumPy otherwise, with equal results."""

import math

import numpy as np
from numpy.typing import NDArray

from fraudcore.contract.arrays import Floats
from models.engines.base import Arrays, Engine
from models.engines.swaps import Swaps
from models.engines.tree_tables import lay_out

try:
    from models.engines import _trees as kernel
except ImportError:
    kernel = None  # type: ignore[assignment]

_FEW_TRIALS = 1024
"""Up to this many are quicker to score as rows, with the tables that a batch has just used."""


class Trees:
    """Sums the leaves that a row reaches.

    The nodes of all trees are numbered together, and the trees start at `roots`. A row goes to
    `children[node, 1]` if its `feature[node]` is above the node's threshold, else to
    `children[node, 0]`. A leaf is its own child and has a `value`. NaN is above nothing.

    A branch that `cut_nodes` lists has the matching `cuts` in place of a threshold, and a row goes
    to its second child if it is above an odd number of them. That can pick out any set of values.

    With `adds_in_float32`, the sum is rounded after each tree, as XGBoost's is.
    """

    def __init__(self, arrays: Arrays, thresholds: Floats, inputs: int) -> None:
        tables = lay_out(arrays, thresholds, inputs)
        self.name = "NumPy"
        self._tables = tables
        self._adds_in_float32 = bool(arrays.get("adds_in_float32", False))
        self._forest = None
        if kernel:
            self.name = f"C ({kernel.WALK})"
            self._forest = kernel.prepare(
                tables.nodes.tobytes(),
                tables.node_edges.tobytes(),
                tables.values.tobytes(),
                tables.edges.tobytes(),
                tables.first_edges.tobytes(),
                tables.combinations.tobytes(),
                tables.parts.tobytes(),
                tables.splits.tobytes(),
                tables.leaves.tobytes(),
                tables.trees.tobytes(),
                tables.fewest_for_block,
                self._adds_in_float32,
            )

    def sum_leaves(self, x: Floats) -> Floats:
        rows = np.ascontiguousarray(x, np.float64)
        sums = np.zeros(len(rows))
        if self._forest:
            kernel.sum_leaves(self._forest, rows, sums)
        else:
            self._walk(rows, sums)
        return sums

    def sum_swaps(self, swaps: Swaps) -> Floats:
        """The kernel adds in another order than `sum_leaves`, so their last digits may differ."""
        is_few = math.prod(swaps.shape) <= _FEW_TRIALS
        # In float32, the order of adding would show in a reason, which must not vary by batch.
        if not self._forest or (is_few and not self._adds_in_float32):
            return swaps.try_each(self.sum_leaves)
        rows = np.ascontiguousarray(swaps.x, np.float64)
        usual = np.ascontiguousarray(swaps.usual, np.float64)
        owners = swaps.owners.astype(np.int32)
        sums = np.zeros(swaps.shape)
        kernel.sum_swaps(self._forest, rows, usual, owners, swaps.feature_count, sums)
        # For each swap, the kernel has given the change from trial 0.
        sums[:, :, 1:] += sums[:, :, :1]
        return sums

    def _walk(self, rows: Floats, sums: Floats) -> None:
        """Takes every row down every tree together, one level at a time."""
        roots = self._tables.trees["root"]
        rows = self._with_combinations(rows)
        # There is one walk for each row and tree, and `reached` holds the node that each is at.
        reached = np.tile(roots, len(rows))
        moving = np.arange(len(reached))
        while len(moving):
            nodes = self._tables.nodes[reached[moving]]
            is_above = rows[moving // len(roots), nodes["feature"]] > nodes["threshold"]
            children = nodes["first_child"] + is_above
            has_moved = children != reached[moving]
            reached[moving] = children
            moving = moving[has_moved]
        for leaves in reached.reshape(len(rows), len(roots)).T:
            sums += self._tables.values[leaves]
            if self._adds_in_float32:
                sums[:] = sums.astype(np.float32)

    def _with_combinations(self, rows: Floats) -> Floats:
        """Adds a column of 0 or 1 for each."""
        tables = self._tables
        columns = [rows]
        for feature, first_part, end_part in tables.combinations.tolist():
            cuts = tables.edges[tables.parts[first_part:end_part]]
            columns.append((rows[:, [feature]] > cuts).sum(axis=1, keepdims=True) % 2)
        return np.hstack(columns)


class Forest(Engine):
    """Scores a row with the mean of its leaves. Its inputs count as rounded to float32."""

    def __init__(self, arrays: Arrays, inputs: int) -> None:
        thresholds = last_to_round_to(arrays["threshold"].astype(np.float32))
        self._trees = Trees(arrays, thresholds, inputs)
        self._count = len(arrays["roots"])
        self.name = self._trees.name

    def score(self, x: Floats) -> Floats:
        return self._trees.sum_leaves(x) / self._count

    def score_swaps(self, swaps: Swaps) -> Floats:
        return self._trees.sum_swaps(swaps) / self._count


def last_to_round_to(thresholds: NDArray[np.float32]) -> Floats:
    """For each threshold, gives the largest float64 that float32 would round to it.

    An input is above that exactly if, rounded to float32, it is above the threshold.
    """
    next_up = np.nextafter(thresholds, np.float32(np.inf))
    halfway = (thresholds.astype(np.float64) + next_up) / 2
    rounds_up = halfway.astype(np.float32) > thresholds
    return np.where(rounds_up, np.nextafter(halfway, -np.inf), halfway)
