"""Turns scikit-learn's estimators into the arrays that the engines in models/ read."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fraudcore.contract.schema import Floats
from fraudcore.errors import SetupError
from model_training.kinds.fitted import Exported
from models.engines.base import Arrays
from models.engines.dense import sigmoid

ENGINES_WITH_TRAINING_ROWS = ("neighbours", "radial-svm")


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
    """From each layer's weights, bias and activation."""
    arrays = {"activations": np.array([activation for _, _, activation in layers])}
    for i, (weights, bias, _) in enumerate(layers):
        arrays |= {f"weights_{i}": weights, f"bias_{i}": bias}
    return Exported("dense", arrays)


def mean(members: Sequence[Exported]) -> Exported:
    arrays = {f"{i}.{key}": a for i, one in enumerate(members) for key, a in one.arrays.items()}
    return Exported("mean", {"members": np.array([one.engine for one in members]), **arrays})


def _forest(estimator: Any) -> Exported:
    trees = []
    for member in getattr(estimator, "estimators_", [estimator]):
        tree = member.tree_
        # For a float32 x, "x <= t" is "x <= t rounded down to float32".
        threshold = tree.threshold.astype(np.float32)
        too_high = threshold > tree.threshold
        threshold[too_high] = np.nextafter(threshold[too_high], np.float32(-np.inf))
        value = tree.value[:, 0, 1] / tree.value[:, 0].sum(axis=1)
        children = np.column_stack([tree.children_left, tree.children_right])
        trees.append((children[:, 0] < 0, children, tree.feature, threshold, value))
    return Exported("trees", _number_together(trees))


def _boosting(estimator: Any) -> Exported:
    if estimator.is_categorical_ is not None:
        raise SetupError("Boosting with native categorical features is not supported.")
    tables = [predictor.nodes for (predictor,) in estimator._predictors]
    leaves = [nodes["is_leaf"] == 1 for nodes in tables]
    branches = np.concatenate([nodes[~leaf] for nodes, leaf in zip(tables, leaves, strict=True)])
    edges = [
        np.unique(branches["num_threshold"][branches["feature_idx"] == i])
        for i in range(estimator.n_features_in_)
    ]
    trees = []
    for nodes, leaf in zip(tables, leaves, strict=True):
        ranks = [edges[n["feature_idx"]].searchsorted(n["num_threshold"]) for n in nodes]
        children = np.column_stack([nodes["left"], nodes["right"]])
        trees.append((leaf, children, nodes["feature_idx"], np.array(ranks), nodes["value"]))
    arrays = {f"edges_{i}": column for i, column in enumerate(edges)}
    bias = estimator._baseline_prediction.reshape(())
    return Exported("boosting", {**_number_together(trees), **arrays, "bias": bias})


def _number_together(trees: Sequence[tuple[NDArray[Any], ...]]) -> Arrays:
    """From each tree's (is a leaf, children, feature, threshold, value), to the engine's form."""
    sizes = [len(tree[0]) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    leaf, children, feature, threshold, value = map(np.concatenate, zip(*trees, strict=True))
    children = children.astype(np.int64) + np.repeat(roots, sizes)[:, None]
    return {
        "roots": roots.astype(np.int32),
        "children": np.where(leaf, np.arange(len(leaf)), children.T).T.astype(np.int32, order="C"),
        "feature": np.where(leaf, 0, feature).astype(np.int32),
        "threshold": np.where(leaf, 0, threshold).astype(np.float32),
        "value": np.where(leaf, value, 0.0),
    }


def _linear(estimator: Any) -> Exported:
    return dense([(estimator.coef_.T, np.ravel(estimator.intercept_), "sigmoid")])


def _perceptron(estimator: Any) -> Exported:
    hidden = {"identity": "linear", "logistic": "sigmoid"}.get(estimator.activation)
    activations = [hidden or estimator.activation] * (len(estimator.coefs_) - 1) + ["sigmoid"]
    return dense(list(zip(estimator.coefs_, estimator.intercepts_, activations, strict=True)))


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
