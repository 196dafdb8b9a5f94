"""Learns a scaler, a model and a threshold. Test rows never enter this file."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from fraudcore.contract.schema import Floats, Rows, Schema, normalise
from fraudcore.errors import SetupError
from model_training import thresholds
from model_training.features import usual_values
from model_training.kinds.fitted import Fitted, TrainingSet
from model_training.kinds.registry import KINDS
from model_training.recipe import Recipe
from model_training.scalers import fit_scaler
from models.encoder import Encoder
from models.model import Scaler

log = logging.getLogger(__name__)

_VALIDATION_PARTS = 4


@dataclass(frozen=True)
class Pipeline:
    encoder: Encoder
    scaler: Scaler
    fitted: Fitted

    def prepare(self, features: Floats) -> Floats:
        return self.scaler.apply(self.encoder.apply(features))

    def predict(self, features: Floats) -> Floats:
        return self.fitted.predict(self.prepare(features))


def learn(rows: Rows, schema: Schema, recipe: Recipe) -> tuple[Pipeline, dict[str, Any]]:
    """Returns the model, and the manifest's account of its threshold."""
    if recipe.rule.name == "review-cost" and not schema.amount:
        raise SetupError(
            "--review-cost is weighed against amounts: name their column with --amount."
        )
    if recipe.rule.name == "threshold":
        given = {"value": recipe.rule.value, "rule": "given with --threshold", "choices": []}
        return _fit(rows, schema, recipe, "the model"), given
    # Shuffled, because the final model sees every period. With folds by time, one odd hour of
    # legitimate traffic caps the precision of a model that has never seen its like.
    parts = recipe.used_folds if recipe.used_folds > 1 else _VALIDATION_PARTS
    folding = StratifiedKFold(parts, shuffle=True, random_state=recipe.split.seed)
    folds = list(folding.split(rows.features, rows.frauds))[-recipe.used_folds :]
    scores = []
    for number, (fitting, held) in enumerate(folds, 1):
        pipeline = _fit(rows[fitting], schema, recipe, f"fold {number} of {len(folds)}")
        scores.append(pipeline.predict(rows.features[held]))
    scored = rows[np.concatenate([held for _, held in folds])]
    curve = thresholds.Curve(np.concatenate(scores), scored.frauds, np.nan_to_num(scored.amounts))
    threshold = thresholds.choose(curve, recipe.rule)
    if recipe.used_folds == 1:
        return pipeline, threshold | {"scored_on": "a validation quarter of the training rows"}
    pipeline = _fit(rows, schema, recipe, "the model")
    return pipeline, threshold | {"scored_on": "out-of-fold predictions for the training rows"}


def _fit(rows: Rows, schema: Schema, recipe: Recipe, what: str) -> Pipeline:
    log.info("Fitting %s: %s, %d rows.", what, recipe.kind, len(rows))
    kind = KINDS[recipe.kind]
    encoder = Encoder(schema, usual_values(schema, rows))
    x = encoder.apply(rows.features)
    named = recipe.scaled or ([schema.amount or ""] if kind.scales_only_amount else schema.numeric)
    if unknown := [
        n for n in recipe.scaled or () if normalise(n) not in map(normalise, schema.numeric)
    ]:
        raise SetupError(f"--scale names {unknown[0]}, which is not a numeric feature.")
    scaler = fit_scaler(
        recipe.scaler, x, np.isin([*map(normalise, encoder.inputs)], [*map(normalise, named)])
    )
    lesson = TrainingSet(scaler.apply(x), rows.frauds, recipe.used_sampler, recipe.split.seed)
    return Pipeline(encoder, scaler, kind.fit(lesson, recipe.used_params))
