"""Fits scikit-learn's estimators."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.errors import SetupError
from model_training.export.from_sklearn import export, library_scores
from model_training.kinds.fitted import Fitted, Params, TrainingSet
from model_training.kinds.samplers import resample


def fit_estimator(estimator_class: Any, training: TrainingSet, params: Params) -> Fitted:
    x, y, weights = resample(training)
    return _fit(estimator_class(), params, training.seed, x, y, weights)


def fit_svm(training: TrainingSet, params: Params) -> Fitted:
    """The exact solver's time grows faster than the square of the rows, hence `max_rows`."""
    params = dict(params)
    max_rows = params.pop("max_rows")
    x, y, weights = resample(training)
    if len(y) <= max_rows:
        return _fit(SVC(), params, training.seed, x, y, weights)
    shuffled = np.random.default_rng(training.seed).permutation(len(y))
    is_fraud = y[shuffled]
    frauds = shuffled[is_fraud][: max_rows // 2]
    legitimate = shuffled[~is_fraud][: max_rows - len(frauds)]
    kept = np.concatenate([frauds, legitimate])
    if weights is not None:
        _, _, weights = resample(replace(training, x=x[kept], y=y[kept]))
    fitted = _fit(SVC(), params, training.seed, x[kept], y[kept], weights)
    note = f"Fitted to {len(kept):,} of {len(y):,} rows, {len(frauds):,} of them frauds."
    return replace(fitted, insights={**fitted.insights, "note": note})


def _fit(
    estimator: Any, params: Params, seed: int, x: Floats, y: Flags, weights: Floats | None
) -> Fitted:
    name = type(estimator).__name__
    if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
        raise SetupError(f"{name} cannot weigh classes: choose another --sampler.")
    if "random_state" in estimator.get_params():
        params = {"random_state": seed, **params}
    try:
        estimator.set_params(**params)
        if weights is None:
            estimator.fit(x, y)
        else:
            estimator.fit(x, y, sample_weight=weights)
    except ValueError as error:
        raise SetupError(f"Cannot fit {name}: {error}") from error
    if "n_jobs" in params:
        # Threads would add the trees' scores up in any order, which changes the last digits.
        estimator.set_params(n_jobs=None)
    insights = {}
    if hasattr(estimator, "feature_importances_"):
        insights["importances"] = estimator.feature_importances_.tolist()
    if hasattr(estimator, "coef_"):
        insights["coefficients"] = estimator.coef_[0].tolist()
    return Fitted(partial(library_scores, estimator), export(estimator), insights)
