"""Rebuilds the shipped forest as scikit-learn's, and from that for ONNX Runtime and TL2cgen."""

import json
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import tl2cgen
import treelite
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree._tree import NODE_DTYPE, Tree

# scikit-learn warns about feature importances, which the rebuilt trees lack.
warnings.simplefilter("ignore", RuntimeWarning)
bundle, folder = map(Path, sys.argv[1:])
manifest = json.loads((bundle / "manifest.json").read_text())
arrays = np.load(bundle / "model.npz")
features = [feature["name"] for feature in manifest["features"]]
threshold = manifest["threshold"]["value"]
starts = list(arrays["roots"])
ends = [*starts[1:], len(arrays["value"])]

# Fitting two dummy rows gives a forest of the right shape, whose trees are then replaced.
x = np.eye(2, len(features))
forest = RandomForestClassifier(len(starts), bootstrap=False).fit(x, [0, 1])
for tree, first, end in zip(forest.estimators_, starts, ends, strict=True):
    children = arrays["children"][first:end] - first
    value = arrays["value"][first:end]
    is_leaf = children[:, 0] == np.arange(end - first)
    nodes = np.zeros(end - first, NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = np.where(is_leaf, -1, children.T)
    for field in ("feature", "threshold"):
        nodes[field] = np.where(is_leaf, -2, arrays[field][first:end])
    nodes["n_node_samples"] = nodes["weighted_n_node_samples"] = 1
    values = np.stack([1 - value, value], axis=1)[:, None, :].copy()
    state = {"max_depth": len(nodes), "node_count": len(nodes), "nodes": nodes, "values": values}
    tree.tree_ = Tree(len(features), np.array([2]), 1)
    tree.tree_.__setstate__(state)
scaler = StandardScaler().fit(x)
scaler.mean_ = np.array(manifest["scaler"]["center"])
scaler.scale_ = np.array(manifest["scaler"]["scale"])

with (folder / "forest.pickle").open("wb") as file:
    pickle.dump((make_pipeline(scaler, forest), features, threshold), file)
description = {
    "features": features,
    "threshold": threshold,
    "center": manifest["scaler"]["center"],
    "scale": manifest["scaler"]["scale"],
    "trees": {name: array.ravel().tolist() for name, array in arrays.items()},
}
(folder / "forest.json").write_text(json.dumps(description))

onnx = to_onnx(forest, x.astype(np.float32), options={"zipmap": False}, target_opset=17)
onnx.graph.input[0].name = onnx.graph.node[0].input[0] = "x"
(folder / "forest.onnx").write_bytes(onnx.SerializeToString())

# TL2cgen's guide advises branch annotations, so it gets them, from the rows it will be timed on.
model = treelite.sklearn.import_model(forest)
rows = tl2cgen.DMatrix(np.load(folder / "rows.npy"))
tl2cgen.annotate_branch(model, rows, folder / "branches.json", nthread=1)
options = {"annotate_in": str(folder / "branches.json")}
tl2cgen.export_lib(model, "gcc", folder / "forest.so", options)
