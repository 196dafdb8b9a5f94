"""Scores a table with each bundle, and finds the rows on which all of them can fairly be judged."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Objects
from fraudcore.contract.durations import spell_span
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import spell_time
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.for_history import read_for_history
from fraudcore.files.formats.opening import each_part
from fraudcore.files.labelling import has_had_time
from model_training.thresholds import rows_per_day
from models.drift import Likeness
from models.history.offline import derive, lacks_history
from models.model import Model, require_finite
from models.rules.decisions import Decisions, describe_gaps
from models.rules.rulebook import Rulebook

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Period:
    schema: Schema
    rows: Rows
    """The labels, times and amounts, with the schema that they were read by."""
    rows_per_day: float | None
    cards: Objects | None
    scores: dict[str, Floats]
    decisions: dict[str, Decisions]
    """It is empty if there are no rules."""
    kept_out: int
    """The rows between the dates that some bundle may not be judged on."""
    warnings: list[str]


@dataclass(frozen=True)
class _Reading:
    """The table as one bundle reads it."""

    model: Model
    rules: Rulebook | None
    schema: Schema
    rows: Rows
    cards: Objects | None


def score_period(
    data: DataFile,
    models: Mapping[str, Model],
    rules: Mapping[str, Rulebook],
    start: float | None,
    end: float | None,
) -> Period:
    """`rules` has those of each model, or of none."""
    readings = _read_for_each(data, models, rules)
    # An imported bundle may know nothing of the table's times or amounts.
    main = max(readings.values(), key=lambda one: (bool(one.schema.time), bool(one.schema.amount)))
    _require_same_labels(data, readings, main.rows)
    is_asked = _is_between(main, start, end) & _has_had_time(data, readings, main)
    is_fair = is_asked.copy()
    warnings = []
    for name, reading in readings.items():
        model = reading.model
        if (
            model.schema.time and reading.schema.time
        ) or model.manifest.data.sha256 == data.checksum:
            is_fair &= _is_unseen(reading, may_be_earlier=(start, end) != (None, None))
        else:
            warnings.append(f"{name}: with no times to go by, it may have learned from these rows.")
        if not is_fair.any():
            raise SetupError(f"No row is left to judge on. {name} {_what_it_has_seen(reading)}")
    rows = main.rows[is_fair]
    if not rows.has_both_classes:
        raise SetupError(f"The {len(rows):,} rows to judge on need both frauds and genuine ones.")

    scores = {}
    decisions = {}
    for name, reading in readings.items():
        inputs = _inputs(reading, is_fair)
        scores[name], doubts = _score(reading, inputs, is_fair)
        if reading.rules:
            values = reading.rows[is_fair].rule_values(reading.rules.fields)
            by_model = reading.model.alerts(scores[name])
            decisions[name] = reading.rules.decide(inputs, values, scores[name], by_model)
            doubts += describe_gaps(decisions[name].gaps, of=len(rows))
        warnings += [f"{name}: {doubt}" for doubt in doubts]
    cards = next((one.cards[is_fair] for one in readings.values() if one.cards is not None), None)
    kept_out_times = main.rows.times[is_asked & ~is_fair]
    # Training may lie in the middle of the period, and its days do not count either.
    in_the_middle = kept_out_times[kept_out_times > rows.times.min()]
    per_day = rows_per_day(
        rows, main.schema, less_s=np.ptp(in_the_middle) if len(in_the_middle) else 0
    )
    return Period(
        main.schema, rows, per_day, cards, scores, decisions, len(kept_out_times), warnings
    )


def _is_between(reading: _Reading, start: float | None, end: float | None) -> Flags:
    if (start, end) != (None, None) and not reading.schema.time:
        raise SetupError("Dates need each row's time: name its column with --time.")
    is_between = reading.rows.times >= (-math.inf if start is None else start)
    is_between &= reading.rows.times < (math.inf if end is None else end)
    if not is_between.any():
        raise SetupError("No row lies between these dates.")
    return is_between


def _has_had_time(data: DataFile, readings: Mapping[str, _Reading], main: _Reading) -> Flags:
    delays = [one.schema.label_delay_s for one in readings.values()]
    longest = max((delay_s for delay_s in delays if delay_s is not None), default=None)
    return has_had_time(data, main.schema, main.rows, longest)


def _seen_until(model: Model) -> float:
    return max(model.last_training_time, model.manifest.threshold.chosen_until or -math.inf)


def _what_it_has_seen(reading: _Reading) -> str:
    model = reading.model
    schema, last = model.schema, _seen_until(model)
    until = spell_time(last, schema.time_style.unit) if schema.time else f"row {last:.0f}"
    if delay_s := reading.schema.label_delay_s:
        until += f", and their labels took {spell_span(delay_s)} more"
    if last > model.last_training_time:
        return f"had its threshold chosen on rows up to {until}: give later ones."
    mend = ", or import it with --train-until" if model.manifest.recipe is None else ""
    return f"was trained on rows up to {until}: give later ones{mend}."


def _read_for_each(
    data: DataFile, models: Mapping[str, Model], rules: Mapping[str, Rulebook]
) -> dict[str, _Reading]:
    """Bundles that have the same schema share one reading."""
    readings: dict[str, _Reading] = {}
    for name, model in models.items():
        alike = [one for one in readings.values() if one.model.schema == model.schema]
        readings[name] = (
            replace(alike[0], model=model) if alike else _read(data, model, rules.get(name))
        )
    return readings


def _read(data: DataFile, model: Model, rules: Rulebook | None) -> _Reading:
    if rules:
        data = replace(data, for_rules=rules.fields)
    carry = [data.card] if data.card and not model.schema.card else []
    schema = model.schema
    if not (schema.derived or data.time or _has_time_column(data, schema)):
        schema = replace(schema, time=None)
    schema, rows = read_for_history(data, schema, carry)
    cards = None
    if rows.keys is not None and schema.card:
        cards = rows.keys[:, 0]
    elif rows.texts is not None and carry:
        cards = rows.texts[:, -1]
    schema = replace(schema, time=data.time or schema.time, amount=data.amount or schema.amount)
    return _Reading(model, rules, schema, rows, cards)


def _has_time_column(data: DataFile, schema: Schema) -> bool:
    cells = next(each_part(data, schema.features))
    return schema.time is not None and cells.has_time(schema.time)


def _require_same_labels(data: DataFile, readings: Mapping[str, _Reading], main: Rows) -> None:
    labels = [one.rows.labels for one in readings.values() if one.rows.labels is not None]
    if main.labels is None:
        raise SetupError(
            f"{data} needs labels: name their column with --label, or their file with --labels."
        )
    if any((other != main.labels).any() for other in labels):
        raise SetupError("The bundles read different labels: name one column with --label.")


def _is_unseen(reading: _Reading, *, may_be_earlier: bool) -> Flags:
    """No model could be in use before its last labels were known, so that wait is kept out too."""
    model = reading.model
    trained = model.manifest.data
    times = reading.rows.times if model.schema.time else reading.rows.numbers
    is_unseen = times > _seen_until(model) + (reading.schema.label_delay_s or 0)
    if may_be_earlier and trained.first_training_time is not None:
        is_unseen |= times < trained.first_training_time
    return is_unseen


def _inputs(reading: _Reading, is_wanted: Flags) -> Floats:
    """Every row of the table feeds history."""
    if not reading.schema.derived:
        return reading.rows.features[is_wanted]
    schema = replace(reading.model.schema, label_delay_s=reading.schema.label_delay_s)
    return derive(reading.rows, schema, np.flatnonzero(is_wanted))


def _score(reading: _Reading, features: Floats, is_wanted: Flags) -> tuple[Floats, list[str]]:
    """Returns the scores, and any doubts about them."""
    model, schema, rows = reading.model, reading.schema, reading.rows
    wanted = np.flatnonzero(is_wanted)
    parts = np.array_split(features, math.ceil(len(features) / _ROWS_AT_ONCE))
    scores = np.concatenate([model.score(part) for part in parts])
    require_finite(scores, wanted)
    likeness = Likeness(model)
    likeness.add(features)
    doubts = likeness.warnings()
    if cold := np.count_nonzero(lacks_history(rows.times, schema)[wanted]):
        doubts.append(
            f"{cold:,} of the rows are in the table's first {spell_span(schema.span_s)}, so their "
            "history is incomplete. Put earlier rows in the table."
        )
    return scores, doubts
