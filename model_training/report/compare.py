"""Models against samplers, on one split. Each result is saved at once, so a rerun resumes."""

import hashlib
import json
import logging
import timeit
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from fraudcore.contract.schema import Rows, Schema
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from model_training.evaluation import auprc_interval, evaluate
from model_training.features import learn_categories
from model_training.kinds.registry import KINDS
from model_training.kinds.samplers import SAMPLERS
from model_training.packing import describe_data
from model_training.recipe import Recipe, Split
from model_training.report.page import write_report
from model_training.train import learn
from models.engines.registry import ENGINES

log = logging.getLogger(__name__)

Pair = tuple[str, str]

USUAL_KINDS = ("naive-bayes", "logistic", "svm", "forest", "dnn")
USUAL_SAMPLERS = ("none", "undersample", "smote")
_SERVING_BATCH = 2000


def choose_pairs(kinds: Sequence[str], samplers: Sequence[str], *, everything: bool) -> list[Pair]:
    pairs = [
        (kind, sampler)
        for kind in kinds or (KINDS if everything else USUAL_KINDS)
        for sampler in samplers or (SAMPLERS if everything else USUAL_SAMPLERS)
        if (kind, sampler) != ("knn", "class-weight")  # neighbours take no weights
    ]
    return pairs if kinds or samplers or everything else [*pairs, ("ensemble", "none")]


def compare(data: DataFile, split: Split, pairs: list[Pair], out: Path) -> Path:
    """Returns the report's path."""
    recipes = [Recipe(kind, split, sampler, folds=1) for kind, sampler in pairs]
    schema = survey(data)
    rows = read_all(data, schema)
    schema, training, test = learn_categories(schema, *split.apply(rows))
    about = {
        "file": data.path.name,
        **asdict(describe_data(data, training)),
        "test_rows": len(test),
        "test_frauds": int(test.frauds.sum()),
        "split": asdict(split),
        "schema": asdict(schema),
    }
    (out / "parts").mkdir(parents=True, exist_ok=True)
    results = []
    for number, recipe in enumerate(recipes, 1):
        name = f"{recipe.kind}-{recipe.used_sampler}"
        inputs = hashlib.sha256(repr((about, recipe, recipe.used_params)).encode()).hexdigest()
        part = out / "parts" / f"{name}-{inputs[:12]}.json"
        log.info("%d of %d: %s%s", number, len(recipes), name, " (already done)" * part.exists())
        if not part.exists():
            draft = part.with_suffix(".draft")
            draft.write_text(json.dumps(_try(recipe, schema, training, test)))
            draft.rename(part)
        results.append(json.loads(part.read_text()))
    (out / "results.json").write_text(json.dumps({"data": about, "results": results}, indent=1))
    write_report(out / "report.html", about, rows, results)
    return out / "report.html"


def _try(recipe: Recipe, schema: Schema, training: Rows, test: Rows) -> dict[str, Any]:
    pipeline, threshold = learn(training, schema, recipe)
    scores = pipeline.predict(test.features)
    precision, recall, _ = precision_recall_curve(test.frauds, scores, drop_intermediate=True)
    shown = np.unique(np.linspace(0, len(recall) - 1, 400).astype(int))
    exported, batch = pipeline.fitted.exported, test.features[:_SERVING_BATCH]
    engine = ENGINES[exported.engine](exported.arrays, len(pipeline.encoder.inputs))
    timings = timeit.repeat(lambda: engine.score(pipeline.prepare(batch)), number=1, repeat=3)
    return {
        "model": recipe.kind,
        "sampler": recipe.used_sampler,
        "threshold": threshold.value,
        "threshold_rule": threshold.rule,
        **asdict(evaluate(scores, threshold.value, test)),
        "auprc_interval": auprc_interval(scores, test.frauds),
        "serving_us": 1e6 * min(timings) / len(batch),
        "curve": {"precision": precision[shown].tolist(), "recall": recall[shown].tolist()},
        "inputs": pipeline.encoder.inputs,
        **pipeline.fitted.insights,
    }
