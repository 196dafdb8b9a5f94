"""Reads a table for learning from."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from fraudcore.contract.arrays import Indices
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.column_choice import ColumnChoice
from fraudcore.files.file import DataFile
from fraudcore.files.labelling import has_had_time
from fraudcore.files.places import Use
from fraudcore.files.rows import read_all
from fraudcore.files.survey import nothing_to_learn, survey
from model_training.features import learn_categories
from model_training.history.choosing import with_history, with_optional_keys, with_time_features
from model_training.screening import clocks_and_identifiers, refuse_leaks
from model_training.splitting import FEWEST_OF_A_CLASS, Split, check_class_sizes
from models.history.offline import derive

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SplitTable:
    schema: Schema
    """It describes the model's inputs."""
    training: Rows
    test: Rows
    about_columns: list[str]


def read_and_split(data: DataFile, split: Split) -> SplitTable:
    if split.method != "time" and (data.card or data.merchant or data.history):
        raise SetupError(
            f"With history, --split {split.method} would let training see the future: drop it."
        )
    needs_times = split.method == "time" or data.labels is not None
    choice, rows = _read(data, Use.IN_TIME if needs_times else Use.IN_ANY_ORDER)
    about_columns = choice.describe()
    for line in about_columns:
        log.info("%s", line)
    schema = choice.schema
    if not schema.features:
        raise nothing_to_learn(data)
    training_places, test_places = _split_the_labelled(data, schema, rows, split)
    training, test = rows[training_places], rows[test_places]
    if data.labels and schema.time and split.method == "time":
        training = _as_known_when_the_test_begins(training, test)
    refuse_leaks(schema, training, data)
    if schema.derived:
        inputs = derive(rows, schema, np.concatenate([training_places, test_places]))
        training = replace(training, features=inputs[: len(training)])
        test = replace(test, features=inputs[len(training) :])
    return SplitTable(*learn_categories(schema.inputs, training, test), about_columns)


def _split_the_labelled(
    data: DataFile, schema: Schema, rows: Rows, split: Split
) -> tuple[Indices, Indices]:
    """A row that is too recent to have its label is in neither part, but feeds history."""
    is_labelled = has_had_time(data, schema, rows, data.label_delay_s)
    places = np.flatnonzero(is_labelled)
    labelled = rows if is_labelled.all() else rows[places]
    gap_s = data.label_delay_s if schema.time else None
    training, test = split.places(labelled, gap_s or 0)
    return places[training], places[test]


def _as_known_when_the_test_begins(training: Rows, test: Rows) -> Rows:
    """A model that learned from later labels could not have scored the test's rows as they came."""
    known = training.as_known_at(test.times.min())
    if late := np.count_nonzero(known.frauds != training.frauds):
        log.warning(
            "%s training rows got their last label after the test rows began, and count as they "
            "stood then. A longer --label-delay waits for more of them, and a label with no "
            "known_at is dated by that delay.",
            f"{late:,}",
        )
    check_class_sizes(known, FEWEST_OF_A_CLASS, "By what was known then, the training rows have")
    return known


def _read(data: DataFile, use: Use) -> tuple[ColumnChoice, Rows]:
    choice = survey(data, use=use)
    schema = with_history(choice.schema, data)
    rows = read_all(data, replace(schema, optional_keys=schema.keys), use=use)
    if data.fraud_value and not rows.frauds.any():
        raise SetupError(f"No row of {data} has the --fraud-value in its column {schema.label}.")
    if reasons := clocks_and_identifiers(schema, rows, data):
        kept = [name not in reasons for name in schema.features]
        rows = replace(rows, features=rows.features.compress(kept, axis=1))
    choice = replace(choice, schema=schema).without(reasons)
    schema = with_time_features(with_optional_keys(choice.schema, rows), data, rows)
    return replace(choice, schema=schema), rows
