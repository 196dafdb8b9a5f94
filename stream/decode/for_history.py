"""Reads the times, amounts and keys that derived features are made from."""

from typing import Any

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.features import fault_of
from fraudcore.contract.keys import fault_of_key, read_keys
from fraudcore.contract.messages import REPLAY_FIELD
from fraudcore.contract.numbers import LARGEST_NUMBER, Notation
from fraudcore.contract.schema import Schema
from fraudcore.contract.times import (
    LATEST_S,
    TimeStyle,
    all_seconds,
    counted_seconds,
    read_date,
    read_iso_dates,
    seconds,
)
from fraudcore.contract.values import Fault, NoValue, read_id
from fraudcore.errors import BadRecordError
from stream.decode.batch import Errors
from stream.decode.wanted import time_fields, whole_times

Fields = dict[str, list[Any]]

_NO_TIME = Fault("bad_time", "is not a time, in ISO form or as the training file wrote them")


def read_times(schema: Schema, fields: Fields, notation: Notation, errors: Errors) -> Floats:
    name, *_ = time_fields(schema)
    values = whole_times(schema, fields)
    times = _read_times(values, schema.time_style, notation)
    for row in np.flatnonzero(~np.isfinite(times)).tolist():
        is_there = values[row] is not NoValue.ABSENT
        _refuse(errors, row, name, _NO_TIME if is_there else fault_of(values[row], notation))
    return times


def read_amounts(
    schema: Schema, features: Floats, fields: Fields, notation: Notation, errors: Errors
) -> Floats:
    name = schema.amount
    if name in schema.numeric:
        return features[:, schema.features.index(name)].copy()
    if name is None or not schema.needed_amount:
        return np.full(len(features), np.nan)
    amounts = notation.read_all(fields[name])
    for row in np.flatnonzero(np.abs(amounts) > LARGEST_NUMBER).tolist():
        _refuse(errors, row, name, fault_of(fields[name][row], notation))
    return amounts


def read_all_keys(schema: Schema, fields: Fields, errors: Errors) -> dict[str, list[str]]:
    """It also has the replay that each record is from, which is empty for live traffic."""
    if not schema.keys:
        return {}
    keys: dict[str, list[Any]] = {name: read_keys(fields[name]) for name in schema.keys}
    for name, texts in keys.items():
        if all(texts):
            continue
        for row, text in enumerate(texts):
            if text is None or not (text or name in schema.optional_keys):
                _refuse(errors, row, name, fault_of_key(fields[name][row]))
    keys[REPLAY_FIELD] = read_replays(fields[REPLAY_FIELD], errors)
    return keys


def read_replays(values: list[Any], errors: Errors) -> list[str]:
    """Most batches are all of one replay, or of none."""
    if (
        values
        and values.count(values[0]) == len(values)
        and (name := read_id(values[0])) is not None
    ):
        return [name] * len(values)
    names = list(map(read_id, values))
    for row, name in enumerate(names):
        if name is None:
            _refuse(errors, row, REPLAY_FIELD, fault_of_key(values[row]))
    return [name or "" for name in names]


def _read_times(values: list[Any], style: TimeStyle, notation: Notation) -> Floats:
    if moments := read_iso_dates(values, style):
        return all_seconds(moments)
    is_counted = style in (TimeStyle(), TimeStyle(unit="seconds"))
    if is_counted and (np.abs(counts := notation.read_all(values)) <= LATEST_S).all():
        return counts
    return np.array([_read_time(value, style, notation) for value in values], np.float64)


def _read_time(value: Any, style: TimeStyle, notation: Notation) -> float | None:
    """A replay writes any date in ISO form, whatever the style."""
    if (style.format or style.order) and (moment := read_date(value, style)):
        return seconds(moment)
    count = notation.read(value)
    if not abs(count) <= LARGEST_NUMBER:
        return seconds(read_date(value, TimeStyle()))
    if style.format:
        return None
    return counted_seconds(count, style.unit)


def _refuse(errors: Errors, row: int, name: str, fault: Fault) -> None:
    errors.setdefault(row, BadRecordError(fault.reason, f"Field {name} {fault.complaint}."))
