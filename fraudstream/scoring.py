"""Scores a table offline, and says when its values are unlike those of the training rows."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from fraudcore.contract.arrays import Floats
from fraudcore.contract.durations import spell_span
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.for_history import read_for_history
from fraudcore.files.formats.opening import column_names
from fraudcore.files.places import Use
from fraudcore.files.rows import read_chunks
from models.drift import Likeness
from models.history.offline import derive_in_table_order, lacks_history
from models.model import Model, require_finite
from models.rules.decisions import Decisions, describe_gaps
from models.rules.file import NAME_SEPARATOR, RulesFile
from models.rules.names import Names
from models.rules.rulebook import Rulebook

log = logging.getLogger(__name__)

_STARTS_A_FORMULA = ("=", "+", "-", "@")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def scores_as_csv(
    data: DataFile, model: Model, rules: Rulebook | None = None, *, show_features: bool = False
) -> Iterator[bytes]:
    likeness = Likeness(model)
    inputs = model.encoder.schema
    gaps: Counter[str] = Counter()
    for rows in _read_inputs(data, model.schema, rules):
        likeness.add(rows.features)
        scores, decisions = score_and_decide(rows, model, rules)
        gaps.update(decisions.gaps)
        columns = _results(rows, scores, decisions)
        if rules:
            columns += _of_rules(decisions)
        if show_features:
            columns += _features(inputs, rows)
        if rows.numbers[0] == 0:
            yield b",".join(_as_cell(name) for name, _ in columns) + b"\n"
        lines = zip(*(cells for _, cells in columns), strict=True)
        yield b"\n".join(map(b",".join, lines)) + b"\n"
    for warning in [*likeness.warnings(), *describe_gaps(gaps, of=rows.numbers[-1] + 1)]:
        log.warning("%s", warning)


def score_and_decide(rows: Rows, model: Model, rules: Rulebook | None) -> tuple[Floats, Decisions]:
    scores = model.score(rows.features)
    require_finite(scores, rows.numbers)
    by_model = model.alerts(scores)
    if rules is None:
        return scores, Decisions.without_rules(by_model)
    return scores, rules.decide(rows.features, rows.rule_values(rules.fields), scores, by_model)


def rules_for(data: DataFile, model: Model, file: RulesFile) -> Rulebook:
    """Checks the rules' names against the model and the table's header."""
    columns = partial(column_names, data, model.schema.features)
    names = Names(model.encoder.schema, columns, knows_every_field=True, label=data.label)
    rules = Rulebook(file, names)
    for doubt in rules.doubts:
        log.warning("%s", doubt)
    return rules


def find_transaction(data: DataFile, schema: Schema, rules: Rulebook | None, wanted: str) -> Rows:
    """Finds it by its id or, in a table with no ids, by its row's number."""
    for rows in _read_inputs(data, schema, rules):
        names = rows.numbers.astype(str) if rows.ids is None else rows.ids
        if (is_wanted := names == wanted.strip()).any():
            return rows[is_wanted]
    if rows.ids is None:
        raise SetupError(
            f"{data} is read with no --id, so --explain takes a row's number, from 0 to "
            f"{rows.numbers[-1]}."
        )
    raise SetupError(f"No row of {data} has the id {wanted}.")


def _read_inputs(data: DataFile, schema: Schema, rules: Rulebook | None) -> Iterator[Rows]:
    """The rows come in the table's order, with their derived features after their own."""
    if rules:
        data = replace(data, for_rules=rules.fields)
    if schema.keys:
        schema, rows = read_for_history(data, schema, use=Use.SCORES)
        _report_cold_start(rows.times, schema)
        yield from derive_in_table_order(rows, schema)
        return
    for rows in read_chunks(data, schema, use=Use.SCORES):
        yield from derive_in_table_order(rows, schema) if schema.derived else [rows]


def _report_cold_start(times: Floats, schema: Schema) -> None:
    cold = np.count_nonzero(lacks_history(times, schema))
    log.info(
        "%s of %s rows are in the table's first %s, so their history is incomplete.",
        f"{cold:,}",
        f"{len(times):,}",
        spell_span(schema.span_s),
    )


def _results(rows: Rows, scores: Floats, decisions: Decisions) -> list[tuple[str, list[bytes]]]:
    columns = [
        ("row", _as_cells(rows.numbers)),
        ("score", _as_cells(scores)),
        ("alert", _as_cells(decisions.alerts.astype(int))),
    ]
    if rows.ids is not None:
        columns.append(("id", list(map(_as_cell, rows.ids))))
    return columns


def _of_rules(decisions: Decisions) -> list[tuple[str, list[bytes]]]:
    in_force = [b""] * len(decisions.alerts)
    on_trial = in_force.copy()
    rows = np.flatnonzero(decisions.hits.any(axis=0)).tolist()
    for cells, names_by_row in zip((in_force, on_trial), decisions.names_at(rows), strict=True):
        for row, names in zip(rows, names_by_row, strict=True):
            cells[row] = _as_cell(NAME_SEPARATOR.join(names))
    suppressed = _as_cells(decisions.suppressed.astype(int))
    return [("suppressed", suppressed), ("rules", in_force), ("trial_rules", on_trial)]


def _features(schema: Schema, rows: Rows) -> list[tuple[str, list[bytes]]]:
    texts = [] if rows.texts is None else rows.texts.T.tolist()
    categories = dict(zip(schema.categories, texts, strict=True))
    return [
        (name, list(map(_as_cell, categories[name])) if name in categories else _as_cells(numbers))
        for name, numbers in zip(schema.features, rows.features.T, strict=True)
    ]


def _as_cells(numbers: NDArray[Any]) -> list[bytes]:
    """orjson writes them all in one call, with every digit, several times faster than Python."""
    array = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
    return array[1:-1].replace(b"null", b"").split(b",")


def _as_cell(text: str) -> bytes:
    # A leading apostrophe keeps a spreadsheet from running the cell as a formula.
    if text.startswith(_STARTS_A_FORMULA):
        text = "'" + text
    if _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text.encode()
