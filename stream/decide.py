"""Turns scores into alerts. Alerts are rare, so only they pay for a second look at the record."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from fraudcore.contract.messages import ROW_FIELD, SYNTHETIC_FIELD, Alert, Origin, Reason
from fraudcore.contract.schema import Floats
from fraudcore.errors import BadRecordError
from models.model import Model
from models.reasons import contributions
from stream.decode.batch import Batch
from stream.decode.parse import LARGEST_EXACT_FLOAT, Fields, field, is_short_text, number, parse

MOST_REASONS = 5

_Effects = list[tuple[str, float]]
"""Features with their contributions, the largest first."""


def decide(batch: Batch, scores: Floats, model: Model, carry: Sequence[str] = ()) -> list[Alert]:
    rows = np.flatnonzero(model.alerts(scores))
    if not len(rows):
        return []
    effects_by_alert = _largest_effects(batch.features[rows], model)
    alerts = []
    for row, effects in zip(rows.tolist(), effects_by_alert, strict=True):
        record = batch.records[row]
        fields = parse(record.value())
        amount = _number_or_text(fields, model.schema.amount)
        alert = Alert(
            transaction_id=batch.ids[row],
            score=float(scores[row]),
            threshold=model.threshold,
            model=model.identity,
            amount=None if isinstance(amount, str) else amount,
            transaction_time=_number_or_text(fields, model.schema.time or ROW_FIELD),
            scored_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            source=Origin.of(record),
            reasons=_reasons(effects, fields, model),
            synthetic=fields.get(SYNTHETIC_FIELD) is True,
            carried={name: _verbatim(fields, name) for name in carry},
        )
        alerts.append(alert)
    return alerts


def _largest_effects(features: Floats, model: Model) -> list[_Effects]:
    names = model.schema.features
    effects = np.nan_to_num(contributions(model, features)).round(4)
    ranked = np.argsort(-np.abs(effects), kind="stable")[:, :MOST_REASONS]
    largest = []
    for row_effects, columns in zip(effects.tolist(), ranked.tolist(), strict=True):
        with_effect = [column for column in columns if row_effects[column]]
        largest.append([(names[column], row_effects[column]) for column in with_effect])
    return largest


def _reasons(effects: _Effects, fields: Fields, model: Model) -> list[Reason]:
    reasons = []
    for name, contribution in effects:
        is_category = name in model.schema.categories
        value = _verbatim(fields, name) if is_category else _number_or_text(fields, name)
        reasons.append(Reason(name, value, contribution))
    return reasons


def _number_or_text(fields: Fields, name: str | None) -> float | str | None:
    if name is None:
        return None
    with suppress(BadRecordError):
        value = field(fields, name)
        # An integer stays one, since a float would round a time in nanoseconds.
        if type(value) is int and abs(value) < 2**63:
            return value
        return number(value, name)
    text = _verbatim(fields, name)
    return text if isinstance(text, str) else None


def _verbatim(fields: Fields, name: str) -> float | str | None:
    """The field is only reported, so no fault in it may cost the alert."""
    with suppress(BadRecordError):
        value = field(fields, name)
        # A long integer becomes text, since many readers of JSON would round it.
        if isinstance(value, int) and abs(value) >= LARGEST_EXACT_FLOAT:
            value = str(value)
        if isinstance(value, int | float) or (value and is_short_text(value)):
            return value
    return None
