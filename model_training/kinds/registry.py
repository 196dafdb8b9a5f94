"""The kinds of model. Each is one entry here, and one function that fits it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from fraudcore.errors import SetupError
from model_training.export import from_sklearn
from model_training.kinds.estimators import fit_estimator, fit_svm
from model_training.kinds.fitted import Fitted, Params, TrainingSet

MEMBERS = ("extra-trees", "boosting", "dnn")


@dataclass(frozen=True)
class Kind:
    fit: Callable[[TrainingSet, Params], Fitted]
    params: Params = field(default_factory=dict)
    sampler: str = "none"
    scales_only_amount: bool = False
    folds: int = 5


def _fit_network(training: TrainingSet, params: Params) -> Fitted:
    # The import is here because TensorFlow takes seconds to load.
    from model_training.kinds.networks import fit_network

    if unknown := params.keys() - _NETWORK.keys():
        raise SetupError(f"A network has no {min(unknown)}. It has: {', '.join(_NETWORK)}.")
    return fit_network(training, params)


def _fit_ensemble(training: TrainingSet, params: Params) -> Fitted:
    """A member's settings are named after it, as in `boosting.max_iter`."""
    member_params: dict[str, Params] = {name: dict(KINDS[name].params) for name in MEMBERS}
    for key, value in params.items():
        member, _, setting = key.partition(".")
        if member not in member_params:
            raise SetupError(f"Name a member in {key}, as in dnn.epochs: {', '.join(MEMBERS)}.")
        member_params[member][setting] = value
    members = [KINDS[name].fit(training, member_params[name]) for name in MEMBERS]
    return Fitted(
        lambda x: np.mean([member.predict(x) for member in members], axis=0),
        from_sklearn.mean([member.exported for member in members]),
    )


_NETWORK: Params = {
    "layers": [64, 32],
    "activation": "relu",
    "initializer": "glorot_uniform",
    "dropout": 0.3,
    "l2": 1e-5,
    "learning_rate": 0.003,
    "cosine_decay": True,
    "batch_size": 512,
    "epochs": 30,
    "fewest_epochs": 22,
    "patience": 5,
    "validation": 0.1,
    "sampler_seed": None,
}
_IBM_NETWORK = _NETWORK | {
    "layers": [20, 20],
    "activation": "sigmoid",
    "initializer": "random_uniform",
    "dropout": 0,
    "l2": 0,
    "learning_rate": 0.001,
    "cosine_decay": False,
    "batch_size": 32,
    "epochs": 100,
    "patience": 0,
    "sampler_seed": 2,
}
_FOREST: Params = {
    "n_estimators": 100,
    "criterion": "entropy",
    "min_samples_leaf": 2,
    "n_jobs": -1,
    "max_samples": 0.5,
}
_BOOSTING: Params = {
    "max_iter": 200,
    "learning_rate": 0.05,
    "max_depth": 5,
    "max_features": 0.3,
    "l2_regularization": 5,
    # scikit-learn's early stopping would validate on resampled rows.
    "early_stopping": False,
}

KINDS = {
    "forest": Kind(partial(fit_estimator, RandomForestClassifier), _FOREST),
    "dnn": Kind(_fit_network, _NETWORK),
    "dnn-ibm": Kind(_fit_network, _IBM_NETWORK, sampler="smote", scales_only_amount=True),
    "tree": Kind(
        partial(fit_estimator, DecisionTreeClassifier), {"criterion": "entropy", "ccp_alpha": 1e-4}
    ),
    "logistic": Kind(partial(fit_estimator, LogisticRegression), {"max_iter": 1000}),
    "naive-bayes": Kind(partial(fit_estimator, GaussianNB)),
    "svm": Kind(fit_svm, {"kernel": "rbf", "max_rows": 20_000}),
    "knn": Kind(partial(fit_estimator, KNeighborsClassifier), {"n_neighbors": 5}),
    "extra-trees": Kind(
        partial(fit_estimator, ExtraTreesClassifier), {"n_estimators": 100, "n_jobs": -1}
    ),
    "boosting": Kind(partial(fit_estimator, HistGradientBoostingClassifier), _BOOSTING),
    "ensemble": Kind(_fit_ensemble, folds=3),
}
