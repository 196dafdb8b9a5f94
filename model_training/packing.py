"""Packs a trained model into a bundle."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fraudcore.contract.schema import Rows
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from model_training.evaluation import evaluate
from model_training.export.from_sklearn import ENGINES_WITH_TRAINING_ROWS
from model_training.features import describe, learn_categories, probe_rows
from model_training.recipe import Recipe
from model_training.train import Pipeline, learn
from models import bundle
from models.model import Model


@dataclass(frozen=True)
class Destination:
    """Checked when it is made: before the work, not after it."""

    folder: Path
    overwrite: bool = False
    keep_rows: bool = False

    def __post_init__(self) -> None:
        bundle.check_destination(self.folder, overwrite=self.overwrite)

    def allow_rows(self) -> None:
        if not self.keep_rows:
            raise SetupError(
                "This model keeps real training rows in its bundle, for anyone who has the bundle "
                "to read. Pass --keep-training-rows if that is acceptable."
            )


def train_bundle(data: DataFile, recipe: Recipe, to: Destination) -> Model:
    if recipe.kind == "knn" or recipe.used_params.get("kernel", "linear") != "linear":
        to.allow_rows()
    schema = survey(data)
    schema, training, test = learn_categories(schema, *recipe.split.apply(read_all(data, schema)))
    pipeline, threshold = learn(training, schema, recipe)
    about = {
        "name": recipe.kind,
        "kind": recipe.kind,
        "recipe": {
            "split": asdict(recipe.split),
            "sampler": recipe.used_sampler,
            "params": recipe.used_params,
            "note": pipeline.fitted.insights.get("note"),
        },
        "threshold": threshold,
        "data": describe_data(data, training),
        "test": evaluate(pipeline.predict(test.features), threshold["value"], test),
    }
    return pack(pipeline, training, about, to)


def pack(pipeline: Pipeline, sample: Rows, about: dict[str, Any], to: Destination) -> Model:
    """`sample` shapes the probe rows and the profile; none of its rows is stored."""
    exported, scaler = pipeline.fitted.exported, pipeline.scaler
    schema, usual = pipeline.encoder.schema, pipeline.encoder.usual.tolist()
    engines = {exported.engine, *exported.arrays.get("members", ())}
    if keeps_rows := not engines.isdisjoint(ENGINES_WITH_TRAINING_ROWS):
        to.allow_rows()
    manifest = {
        **about,
        "engine": exported.engine,
        "holds_training_rows": keeps_rows,
        "columns": {role: getattr(schema, role) for role in ("time", "amount", "label", "id")},
        "features": [
            {
                "name": name,
                "precision": "float32" if exported.engine == "trees" else "float64",
                "usual": usual[place],
                **describe(schema, name, sample.features[:, place]),
            }
            for place, name in enumerate(schema.features)
        ],
        "scaler": {
            "kind": scaler.kind,
            "center": scaler.center.tolist(),
            "scale": scaler.scale.tolist(),
        },
    }
    rows = probe_rows(schema, sample)
    probes = {"rows": rows, "scores": pipeline.predict(rows)}
    return bundle.save(to.folder, manifest, exported.arrays, probes, overwrite=to.overwrite)


def describe_data(data: DataFile, training: Rows) -> dict[str, Any]:
    with data.path.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    return {
        "sha256": fingerprint,
        "training_rows": len(training),
        "training_frauds": None if training.labels is None else int(training.labels.sum()),
        "last_training_time": float(training.times.max()),
    }
