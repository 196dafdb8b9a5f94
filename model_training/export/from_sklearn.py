"""Turns scikit-learn's estimators into the arrays that the engines in models/ read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.errors import SetupError
from model_training.kinds.fitted import Exported
from models.engines.dense import sigmoid

ENGINES_WITH_TRAINING_ROWS = ("neighbours", "radial-svm")
# These two of scikit-learn's activations have another name in the dense engine.
_ACTIVATION_NAMES = {"identity": "linear", "logistic": "sigmoid"}


@dataclass(frozen=True)
class _Tree:
    """One tree, with an entry in each array for each of its nodes."""

    is_leaf: Flags
    children: NDArray[Any]
    feature: NDArray[Any]
    threshold: NDArray[Any]
    value: Floats


def export(estimator: Any) -> Exported:
    name = type(estimator).__name__
    if name not in _EXPORTERS:
        raise SetupError(f"{name} is not supported. These are: {', '.join(_EXPORTERS)}.")
    if len(estimator.classes_) != 2:
        raise SetupError(f"The model has {len(estimator.classes_)} classes; it must have two.")
    return _EXPORTERS[name](estimator)


def library_scores(estimator: Any, x: Any) -> Floats:
    """The probability of fraud or, from an SVM, the sigmoid of the margin."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(x)[:, 1], np.float64)
    return sigmoid(estimator.decision_function(x))


def dense(layers: Sequence[tuple[NDArray[Any], NDArray[Any], str]]) -> Exported:
    """Exports a network, given each layer's weights, bias and activation."""
    arrays = {"activations": np.array([activation for _, _, activation in layers])}
    for i, (weights, bias, _) in enumerate(layers):
        arrays[f"weights_{i}"] = weights
        arrays[f"bias_{i}"] = bias
    return Exported("dense", arrays)


def mean(members: Sequence[Exported]) -> Exported:
    arrays = {"members": np.array([member.engine for member in members])}
    for i, member in enumerate(members):
        for name, array in member.arrays.items():
            arrays[f"{i}.{name}"] = array
    return Exported("mean", arrays)


def _forest(estimator: Any) -> Exported:
    trees = []
    for member in getattr(estimator, "estimators_", [estimator]):
        tree = member.tree_
        # For a float32 x, "x <= t" is "x <= t rounded down to float32".
        threshold = tree.threshold.astype(np.float32)
        too_high = threshold > tree.threshold
        threshold[too_high] = np.nextafter(threshold[too_high], np.float32(-np.inf))
        fraud_share = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
        children = np.column_stack([tree.children_left, tree.children_right])
        is_leaf = tree.children_left < 0
        trees.append(_Tree(is_leaf, children, tree.feature, threshold, fraud_share))
    return Exported("trees", _number_together(trees))


def _boosting(estimator: Any) -> Exported:
    if estimator.is_categorical_ is not None:
        raise SetupError("Boosting with native categorical features is not supported.")
    node_tables = [predictor.nodes for (predictor,) in estimator._predictors]
    branches = np.concatenate([nodes[nodes["is_leaf"] == 0] for nodes in node_tables])
    # The engine compares ranks, so each threshold becomes its place among its feature's.
    edges = [
        np.unique(branches["num_threshold"][branches["feature_idx"] == i])
        for i in range(estimator.n_features_in_)
    ]
    trees = []
    for nodes in node_tables:
        ranks = [edges[node["feature_idx"]].searchsorted(node["num_threshold"]) for node in nodes]
        tree = _Tree(
            is_leaf=nodes["is_leaf"] == 1,
            children=np.column_stack([nodes["left"], nodes["right"]]),
            feature=nodes["feature_idx"],
            threshold=np.array(ranks),
            value=nodes["value"],
        )
        trees.append(tree)
    arrays = _number_together(trees)
    for i, feature_edges in enumerate(edges):
        arrays[f"edges_{i}"] = feature_edges
    arrays["bias"] = estimator._baseline_prediction.reshape(())
    return Exported("boosting", arrays)


def _number_together(trees: Sequence[_Tree]) -> dict[str, NDArray[Any]]:
    """Joins trees in the engine's form: one numbering of all nodes, and a leaf its own child."""
    sizes = [len(tree.is_leaf) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    is_leaf = np.concatenate([tree.is_leaf for tree in trees])
    feature = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    value = np.concatenate([tree.value for tree in trees])
    children = np.concatenate([tree.children for tree in trees]).astype(np.int64)
    children += np.repeat(roots, sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    return {
        "roots": roots.astype(np.int32),
        "children": children.astype(np.int32, order="C"),
        "feature": np.where(is_leaf, 0, feature).astype(np.int32),
        "threshold": np.where(is_leaf, 0, threshold).astype(np.float32),
        "value": np.where(is_leaf, value, 0.0),
    }


def _linear(estimator: Any) -> Exported:
    return dense([(estimator.coef_.T, np.ravel(estimator.intercept_), "sigmoid")])


def _perceptron(estimator: Any) -> Exported:
    hidden_activation = _ACTIVATION_NAMES.get(estimator.activation, estimator.activation)
    hidden_layers = len(estimator.coefs_) - 1
    activations = [hidden_activation] * hidden_layers + ["sigmoid"]
    layers = zip(estimator.coefs_, estimator.intercepts_, activations, strict=True)
    return dense(list(layers))


def _bayes(estimator: Any) -> Exported:
    return Exported(
        "bayes",
        {"priors": estimator.class_prior_, "means": estimator.theta_, "variances": estimator.var_},
    )


def _svm(estimator: Any) -> Exported:
    if hasattr(estimator, "predict_proba"):
        raise SetupError("An SVC with probability=True is not supported; one without it is.")
    if estimator.kernel == "linear":
        return _linear(estimator)
    if estimator.kernel != "rbf":
        raise SetupError(f"The {estimator.kernel} kernel is not supported: use rbf or linear.")
    return Exported(
        "radial-svm",
        {
            "rows": estimator.support_vectors_,
            "weights": estimator.dual_coef_[0],
            "gamma": np.array(estimator._gamma),
            "bias": estimator.intercept_.reshape(()),
        },
    )


def _neighbours(estimator: Any) -> Exported:
    if estimator.weights != "uniform" or estimator.effective_metric_ != "euclidean":
        raise SetupError("Nearest neighbours need uniform weights and the Euclidean metric.")
    return Exported(
        "neighbours",
        {"rows": estimator._fit_X, "weights": estimator._y, "k": np.array(estimator.n_neighbors)},
    )


def _voting(estimator: Any) -> Exported:
    if estimator.voting != "soft" or estimator.weights is not None:
        raise SetupError("A VotingClassifier needs soft voting without weights.")
    return mean([export(member) for member in estimator.estimators_])


_EXPORTERS: dict[str, Callable[[Any], Exported]] = {
    "DecisionTreeClassifier": _forest,
    "ExtraTreesClassifier": _forest,
    "GaussianNB": _bayes,
    "HistGradientBoostingClassifier": _boosting,
    "KNeighborsClassifier": _neighbours,
    "LinearSVC": _linear,
    "LogisticRegression": _linear,
    "LogisticRegressionCV": _linear,
    "MLPClassifier": _perceptron,
    "RandomForestClassifier": _forest,
    "SVC": _svm,
    "VotingClassifier": _voting,
}
