"""Packs a trained model into a bundle."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from model_training.evaluation import evaluate
from model_training.export.from_sklearn import ENGINES_WITH_TRAINING_ROWS
from model_training.features import describe_features, probe_rows
from model_training.forecast import threshold_with_table
from model_training.reading import read_and_split
from model_training.recipe import Recipe
from model_training.train import Pipeline, backtest, learn
from models.imported_encoder import ImportedEncoder
from models.manifest import (
    Columns,
    Evaluation,
    History,
    Manifest,
    Periods,
    RecipeSettings,
    Scaling,
    SplitSettings,
    Threshold,
    TrainingData,
)
from models.model import Model
from models.saving import check_destination, save


@dataclass(frozen=True)
class Destination:
    """Where a bundle goes. It is checked when it is made, so that no training is wasted."""

    folder: Path
    overwrite: bool = False
    keep_rows: bool = False
    name: str | None = None
    """Alerts show it. None leaves it to the kind of model, or to its file."""

    def __post_init__(self) -> None:
        check_destination(self.folder, overwrite=self.overwrite)

    def check_rows_allowed(self) -> None:
        if not self.keep_rows:
            raise SetupError(
                "This model keeps real training rows in its bundle, for anyone who has the bundle "
                "to read. Pass --keep-training-rows if that is acceptable."
            )


def train_bundle(data: DataFile, recipe: Recipe, destination: Destination) -> Model:
    if recipe.keeps_training_rows:
        destination.check_rows_allowed()
    table = read_and_split(data, recipe.split)
    training, test = table.training, table.test
    pipeline, threshold, chosen_on = learn(training, table.schema, recipe)
    if chosen_on:
        forecast_on = backtest(training, table.schema, recipe) or chosen_on
        threshold = threshold_with_table(threshold, chosen_on.curve(), forecast_on, len(test))
    split = recipe.split
    periods = None if split.periods == Periods() else split.periods
    settings = RecipeSettings(
        split=SplitSettings(split.method, split.test_size, split.seed, periods),
        sampler=recipe.used_sampler,
        params=recipe.used_params,
        note=pipeline.fitted.insights.get("note"),
    )
    return pack(
        pipeline,
        training,
        destination,
        name=destination.name or recipe.kind,
        kind=recipe.kind,
        threshold=threshold,
        data=describe_data(data, training),
        recipe=settings,
        test=evaluate(pipeline.predict(test.features), threshold.value, test),
    )


def pack(
    pipeline: Pipeline,
    sample: Rows,
    destination: Destination,
    *,
    name: str,
    kind: str,
    threshold: Threshold,
    data: TrainingData,
    recipe: RecipeSettings | None = None,
    test: Evaluation | None = None,
) -> Model:
    """`sample` shapes the probe rows and the features' bins; none of its rows is stored."""
    exported = pipeline.fitted.exported
    encoder = pipeline.encoder
    schema = encoder.schema
    scaler = pipeline.scaler
    engines = {exported.engine, *exported.arrays.get("members", ())}
    holds_training_rows = not engines.isdisjoint(ENGINES_WITH_TRAINING_ROWS)
    if holds_training_rows:
        destination.check_rows_allowed()
    manifest = Manifest(
        name=name,
        kind=kind,
        recipe=recipe,
        threshold=threshold,
        data=data,
        test=test,
        engine=exported.engine,
        holds_training_rows=holds_training_rows,
        columns=_columns(schema),
        features=describe_features(encoder, sample),
        scaler=Scaling(
            kind=scaler.kind,
            center=tuple(scaler.center.tolist()),
            scale=tuple(scaler.scale.tolist()),
        ),
        history=_history(schema),
        inputs=encoder.layout if isinstance(encoder, ImportedEncoder) else None,
    )
    rows = probe_rows(schema, sample)
    probes = {"rows": rows, "scores": pipeline.predict(rows)}
    return save(
        destination.folder, manifest, exported.arrays, probes, overwrite=destination.overwrite
    )


def describe_data(data: DataFile, training: Rows) -> TrainingData:
    return TrainingData(
        sha256=data.checksum,
        training_rows=len(training),
        training_frauds=None if training.labels is None else int(training.labels.sum()),
        last_training_time=float(np.nanmax(training.times)),
        first_training_time=float(np.nanmin(training.times)),
    )


def _columns(schema: Schema) -> Columns:
    return Columns(
        time=schema.time,
        amount=schema.amount,
        label=schema.label,
        id=schema.id,
        time_format=schema.time_style.format,
        time_unit=schema.time_style.unit,
        date_order=schema.time_style.order,
        fraud_value=schema.fraud_value,
        currencies=schema.currencies,
        card=schema.card,
        merchant=schema.merchant,
    )


def _history(schema: Schema) -> History | None:
    if not schema.derived:
        return None
    return History(schema.derived, schema.optional_keys, schema.label_delay_s)
