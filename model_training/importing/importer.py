"""Makes a bundle of a model that was trained elsewhere."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.for_history import read_for_history
from fraudcore.files.places import Use
from model_training.evaluation import evaluate
from model_training.features import usual_values
from model_training.forecast import threshold_with_table
from model_training.importing.matching import Match, match
from model_training.importing.original import Original
from model_training.importing.verifying import (
    gets_sparse_inputs,
    require_same_scores,
    require_working,
)
from model_training.kinds.fitted import Fitted
from model_training.packing import Destination, describe_data, pack
from model_training.screening import leaks
from model_training.thresholds import (
    ScoredRows,
    ThresholdRule,
    choose,
    given_threshold,
    rows_per_day,
)
from model_training.train import Pipeline
from models.encoder import Encoder
from models.engines.registry import ENGINES
from models.history.offline import derive
from models.imported_encoder import ImportedEncoder
from models.manifest import Input, Threshold
from models.model import Model, Scaler

log = logging.getLogger(__name__)

_DEFAULT_THRESHOLD = Threshold(0.5, "the default, as no rule was given", choices=())
_SEEN_ROWS = "rows that it may have been trained on, which flatter it"
_UNSEEN_ROWS = "the rows from --train-until on"


@dataclass(frozen=True)
class Import:
    """What the user has said about the model."""

    name: str
    rule: ThresholdRule | None = None
    train_until: float | None = None
    lent: Schema | None = None
    """The schema of the bundle whose features it was fitted to."""


def import_model(
    original: Original, data: DataFile, settings: Import, destination: Destination
) -> Model:
    matched = match(original, data, settings.lent)
    schema, rows = _read(data, matched.schema, needs_times=settings.train_until is not None)
    is_training = _is_training(rows, schema, settings.train_until)
    training = rows[is_training]
    _refuse_leaks(matched, training, data)
    pipeline = _convert(original, matched, schema.inputs, training)
    with np.errstate(over="ignore", invalid="ignore"):
        scores = pipeline.predict(rows.features)
    require_same_scores(original, matched, rows, scores)

    has_unseen_rows = not is_training.all()
    is_judged = ~is_training if has_unseen_rows else is_training
    scored = ScoredRows(
        rows=rows[is_judged],
        scores=scores[is_judged],
        rows_per_day=rows_per_day(rows[is_judged], schema),
        description=_UNSEEN_ROWS if has_unseen_rows else _SEEN_ROWS,
        may_have_been_seen=not has_unseen_rows,
    )
    return pack(
        pipeline,
        training,
        destination,
        name=destination.name or settings.name,
        kind="imported",
        threshold=_judge(scored, settings.rule, schema),
        data=describe_data(data, training),
    )


def _read(data: DataFile, schema: Schema, *, needs_times: bool) -> tuple[Schema, Rows]:
    """The rows come with their derived features."""
    use = Use.IN_TIME if needs_times else Use.IN_ANY_ORDER
    schema, rows = read_for_history(replace(data, features=(), ignore=()), schema, use=use)
    if schema.derived:
        rows = replace(rows, features=derive(rows, schema, np.arange(len(rows))))
    return schema, rows


def _is_training(rows: Rows, schema: Schema, train_until: float | None) -> Flags:
    if train_until is None:
        return np.ones(len(rows), bool)
    if schema.time is None:
        raise SetupError("--train-until needs each row's time: name its column with --time.")
    is_training = rows.times < train_until
    if not is_training.any():
        raise SetupError("No row lies before --train-until, and --data has to hold training rows.")
    return is_training


def _refuse_leaks(matched: Match, training: Rows, data: DataFile) -> None:
    if not training.has_both_classes:
        return
    read = {column.feature for column in matched.inputs}
    for name in leaks(matched.schema, training, data):
        if name in read:
            raise SetupError(
                f"The model reads {name}, which alone gives the label away. If that is not known "
                f"until later, fit the model without it. Otherwise add --features '*,{name}'."
            )


def _convert(original: Original, matched: Match, schema: Schema, training: Rows) -> Pipeline:
    may_be_empty = {
        place: column.feature
        for place, column in enumerate(matched.inputs)
        if column.can_be_empty(is_optional=column.feature in schema.optional)
    }
    if may_be_empty and not original.classifier.takes_empties:
        raise SetupError(
            f"{next(iter(may_be_empty.values()))} is sometimes empty, which the model cannot take. "
            "Import a pipeline, or give a --scaler-file, that has an imputer."
        )
    export = original.classifier.export
    if original.classifier.export_for_sparse and gets_sparse_inputs(original, matched, training):
        export = original.classifier.export_for_sparse
    exported = export(may_be_empty)
    engine = ENGINES[exported.engine](exported.arrays, len(matched.inputs))
    center = np.array([column.center for column in matched.inputs])
    scale = np.array([column.scale for column in matched.inputs])
    encoder = _encoder(matched, schema, usual_values(schema, training))
    return Pipeline(encoder, Scaler("imported", center, scale), Fitted(engine.score, exported))


def _encoder(matched: Match, schema: Schema, usual: Floats) -> Encoder:
    plain = Encoder(schema, usual)
    if plain.inputs == [column.feature for column in matched.inputs]:
        return plain
    layout = tuple(
        Input(
            feature=column.feature,
            table=column.table and tuple(map(_number, column.table)),
            when_empty=_number(column.when_empty),
        )
        for column in matched.inputs
    )
    return ImportedEncoder(schema, usual, layout)


def _number(value: Any) -> float | None:
    return None if pd.isna(value) else float(value)


def _judge(scored: ScoredRows, rule: ThresholdRule | None, schema: Schema) -> Threshold:
    """Returns the threshold, unless the labels show that the model is broken."""
    threshold = _DEFAULT_THRESHOLD if rule is None else given_threshold(rule.value)
    needs_labels = rule is not None and rule.name != "threshold"
    if not scored.rows.has_both_classes:
        mend = "--data needs both frauds and genuine rows, and --label their column"
        if rule and needs_labels:
            raise SetupError(f"For --{rule.name}, {mend}.")
        log.warning("Nothing shows whether the model works on these rows. For that, %s.", mend)
        return threshold
    curve = scored.curve()
    if rule and needs_labels:
        rule.require_columns(schema, scored.rows_per_day)
        threshold = choose(curve, rule)
        threshold = replace(threshold, chosen_until=float(np.nanmax(scored.rows.times)))
    result = evaluate(scored.scores, threshold.value, scored.rows)
    log.info("On %s: %s.", scored.description, result)
    require_working(result, threshold.value)
    return threshold_with_table(threshold, curve, scored)
