"""Lays a bundle's trees out in the tables that the walks read. _trees.c mirrors their types.

An edge is a distinct threshold of one feature. Each feature's edges are in order, and end with
infinity. A block of rows starts each tree as group 0. The tree's n-th split takes those rows of a
group that are above an edge, and makes them group n. Each group that is left is one leaf's rows.

Say that the root has the children A and B, which both split too. Split 1 moves B's rows from group
0 to group 1. Split 2 divides A's rows, and makes group 2. Split 3 divides B's, and makes group 3.
So a node's group is the one that was made where its path last took a second child.

A branch with several cuts reads a combination of edges. Combinations are numbered on from the last
feature in a node, and from the last edge in a split.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudcore.contract.arrays import Flags, Floats, Indices
from models.engines.base import Arrays

_NODE = np.dtype([("threshold", "f8"), ("feature", "i4"), ("first_child", "i4")])
_SPLIT = np.dtype([("group", "i4"), ("edge", "i4")])
_LEAF = np.dtype([("value", "f8"), ("group", "i8")])
_COMBINATION = np.dtype([("feature", "i4"), ("first_part", "i4"), ("end_part", "i4")])
_TREE = np.dtype([("root", "i4"), ("splits", "i4"), ("leaves", "i4")])


@dataclass(frozen=True)
class TreeTables:
    nodes: NDArray[Any]
    """A row above a threshold goes to the node after the first child. A leaf is its own child."""
    node_edges: NDArray[np.int32]
    """The edge or the combination that each branch reads."""
    values: Floats
    edges: Floats
    first_edges: NDArray[np.int32]
    """Where each feature's edges start, and then where the last one's end."""
    combinations: NDArray[Any]
    parts: NDArray[np.int32]
    """The edges of each combination."""
    splits: NDArray[Any]
    leaves: NDArray[Any]
    """Those that are worth 0 are left out."""
    trees: NDArray[Any]
    fewest_for_block: int
    """From this many rows on, one pass over the tables is less work than a walk for each row."""


@dataclass(frozen=True)
class _Order:
    """The nodes tree by tree, and in each tree level by level, so that siblings are neighbours."""

    nodes: Indices
    trees: Indices
    depths: Indices
    last_turns: Indices
    """The last second child on the way to each node, or else its root."""


class _Questions:
    """What the branches ask of a row. `features`, `thresholds` and `edge_numbers` are by node."""

    def __init__(self, arrays: Arrays, thresholds: Floats, inputs: int) -> None:
        self.features = arrays["feature"].astype(np.intp)
        self.thresholds = thresholds.copy()
        self.edge_numbers = np.zeros(len(thresholds), np.intp)
        cut_nodes = arrays.get("cut_nodes", np.zeros(0, np.intp))
        is_plain = _is_branch(arrays["children"])
        is_plain[cut_nodes] = False
        numbers = self._number_edges(
            np.concatenate([self.features[cut_nodes], self.features[is_plain]]),
            np.concatenate([arrays.get("cuts", []), thresholds[is_plain]]),
            inputs,
        )
        self.edge_numbers[is_plain] = numbers[len(cut_nodes) :]
        self._combine(cut_nodes.tolist(), numbers[: len(cut_nodes)].tolist(), inputs)

    def _number_edges(self, features: Indices, thresholds: Floats, inputs: int) -> Indices:
        edges = []
        first_edges = [0]
        numbers = np.zeros(len(features), np.intp)
        for feature in range(inputs):
            distinct, ranks = np.unique(thresholds[features == feature], return_inverse=True)
            numbers[features == feature] = first_edges[-1] + ranks
            edges.append(np.append(distinct, np.inf))
            first_edges.append(first_edges[-1] + len(distinct) + 1)
        self.edges = np.concatenate(edges)
        self.first_edges = np.array(first_edges, np.int32)
        return numbers

    def _combine(self, cut_nodes: list[int], cut_edges: list[int], inputs: int) -> None:
        """Branches that have the same cuts share a combination."""
        edges_by_node = defaultdict(list)
        for node, edge in zip(cut_nodes, cut_edges, strict=True):
            edges_by_node[node].append(edge)
        numbers: dict[tuple[int, ...], int] = {}
        combinations: list[tuple[int, int, int]] = []
        parts: list[int] = []
        for node, edges in edges_by_node.items():
            number = numbers.setdefault(tuple(edges), len(numbers))
            if number == len(combinations):
                combinations.append((self.features[node], len(parts), len(parts) + len(edges)))
                parts += edges
            self.features[node] = inputs + number
            self.thresholds[node] = 0.5
            self.edge_numbers[node] = len(self.edges) + number
        self.combinations = np.array(combinations, _COMBINATION)
        self.parts = np.array(parts, np.int32)


def lay_out(arrays: Arrays, thresholds: Floats, inputs: int) -> TreeTables:
    """Raises ValueError unless the arrays are trees. The kernel trusts the tables' indices."""
    _check(arrays, thresholds, inputs)
    order = _in_level_order(arrays["roots"], arrays["children"])
    places = np.zeros(len(thresholds), np.intp)
    places[order.nodes] = np.arange(len(order.nodes))
    roots = places[arrays["roots"]]
    is_branch = _is_branch(arrays["children"])[order.nodes]
    values = arrays["value"][order.nodes].astype(np.float64)
    is_valued = ~is_branch & (values != 0)
    questions = _Questions(arrays, thresholds, inputs)
    nodes = _table(
        _NODE,
        threshold=np.where(is_branch, questions.thresholds[order.nodes], np.inf),
        feature=np.where(is_branch, questions.features[order.nodes], 0),
        first_child=places[arrays["children"][order.nodes, 0]],
    )
    # The n-th split's second child comes 2n places after the root.
    groups = (places[order.last_turns] - roots[order.trees]) // 2
    node_edges = questions.edge_numbers[order.nodes].astype(np.int32)
    block_steps = len(questions.edges) + len(questions.parts) + is_branch.sum() + is_valued.sum()
    row_steps = (np.maximum.reduceat(order.depths, roots) + 1).sum()
    return TreeTables(
        nodes=nodes,
        node_edges=node_edges,
        values=values,
        edges=questions.edges,
        first_edges=questions.first_edges,
        combinations=questions.combinations,
        parts=questions.parts,
        splits=_table(_SPLIT, group=groups[is_branch], edge=node_edges[is_branch]),
        leaves=_table(_LEAF, value=values[is_valued], group=groups[is_valued]),
        trees=_table(
            _TREE,
            root=roots,
            splits=np.bincount(order.trees, is_branch),
            leaves=np.bincount(order.trees, is_valued),
        ),
        fewest_for_block=int(block_steps // row_steps) + 1,
    )


def _check(arrays: Arrays, thresholds: Floats, inputs: int) -> None:
    count = len(thresholds)
    children, features, roots = arrays["children"], arrays["feature"], arrays["roots"]
    if (children.shape, features.shape, arrays["value"].shape) != ((count, 2), (count,), (count,)):
        raise ValueError("the trees' arrays differ in length")
    if not ((features >= 0) & (features < inputs)).all():
        raise ValueError("a tree's feature is out of range")
    if roots.ndim != 1 or not len(roots) or not ((roots >= 0) & (roots < count)).all():
        raise ValueError("a tree's root is out of range")
    if not ((children >= 0) & (children < count)).all():
        raise ValueError("a tree's child is out of range")
    # With only one way to each node, no walk can go round in a circle.
    ways_in = np.bincount(np.concatenate([roots, children[_is_branch(children)].ravel()]))
    if ways_in.max() > 1:
        raise ValueError("a tree's child or root is out of range: two ways lead to it")
    cut_nodes = arrays.get("cut_nodes", np.zeros(0))
    is_in_range = (cut_nodes >= 0) & (cut_nodes < count)
    if cut_nodes.shape != np.shape(arrays.get("cuts", [])) or not is_in_range.all():
        raise ValueError("a tree's cut is out of range")


def _is_branch(children: Indices) -> Flags:
    return np.asarray((children != np.arange(len(children))[:, None]).any(axis=1))


def _in_level_order(roots: Indices, children: Indices) -> _Order:
    is_branch = _is_branch(children)
    nodes, trees, last_turns = roots, np.arange(len(roots)), roots
    levels: list[Indices] = []
    while len(nodes):
        levels.append(np.stack([nodes, trees, np.full(len(nodes), len(levels)), last_turns]))
        goes_on = is_branch[nodes]
        pairs = children[nodes[goes_on]]
        last_turns = np.column_stack([last_turns[goes_on], pairs[:, 1]]).ravel()
        trees = trees[goes_on].repeat(2)
        nodes = pairs.ravel()
    by_level = np.hstack(levels)
    return _Order(*by_level[:, np.argsort(by_level[1], kind="stable")])


def _table(layout: np.dtype[Any], **columns: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(np.rec.fromarrays([columns[name] for name in layout.names or ()], layout))
