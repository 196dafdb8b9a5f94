"""Fits scikit-learn's estimators."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.validation import has_fit_parameter

from fraudcore.contract.schema import Flags, Floats
from fraudcore.errors import SetupError
from model_training.export.from_sklearn import export, library_scores
from model_training.kinds.fitted import Fitted, Params, TrainingSet
from model_training.kinds.samplers import resample


def fit_estimator(estimator_class: Any, lesson: TrainingSet, params: Params) -> Fitted:
    return _fit(estimator_class(), params, lesson.seed, *resample(lesson))


def fit_svm(lesson: TrainingSet, params: Params) -> Fitted:
    """The exact solver's time grows faster than the square of the rows, hence `max_rows`."""
    params = dict(params)
    max_rows = params.pop("max_rows")
    x, y, weights = resample(lesson)
    if len(y) <= max_rows:
        return _fit(SVC(), params, lesson.seed, x, y, weights)
    order = np.random.default_rng(lesson.seed).permutation(len(y))
    frauds = order[y[order]][: max_rows // 2]
    kept = np.concatenate([frauds, order[~y[order]][: max_rows - len(frauds)]])
    if weights is not None:
        _, _, weights = resample(replace(lesson, x=x[kept], y=y[kept]))
    fitted = _fit(SVC(), params, lesson.seed, x[kept], y[kept], weights)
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
        estimator.fit(x, y, **({} if weights is None else {"sample_weight": weights}))
    except ValueError as error:
        raise SetupError(f"Cannot fit {name}: {error}") from error
    if "n_jobs" in params:
        estimator.set_params(n_jobs=None)  # threads would add the trees up in any order
    insights = {}
    if hasattr(estimator, "feature_importances_"):
        insights["importances"] = estimator.feature_importances_.tolist()
    if hasattr(estimator, "coef_"):
        insights["coefficients"] = estimator.coef_[0].tolist()
    return Fitted(partial(library_scores, estimator), export(estimator), insights)
