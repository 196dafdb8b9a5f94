"""Turns scores into alerts. Alerts are rare, so only they pay for a second look at the record."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from fraudcore.contract.messages import (
    ROW_FIELD,
    SCHEMA_VERSION,
    SYNTHETIC_FIELD,
    Alert,
    Origin,
    Reason,
)
from fraudcore.contract.schema import Floats
from fraudcore.errors import BadRecordError
from models.model import Model
from models.reasons import contributions
from stream.decode.batch import Batch
from stream.decode.parse import LARGEST_EXACT_FLOAT, Fields, field, is_short_text, number, parse

MOST_REASONS = 5


def decide(batch: Batch, scores: Floats, model: Model, carry: Sequence[str] = ()) -> list[Alert]:
    rows = model.alerts(scores).nonzero()[0]
    if not len(rows):
        return []
    alerts = []
    for row, effects in zip(
        rows.tolist(), _largest_effects(batch.features[rows], model), strict=True
    ):
        record = batch.records[row]
        fields = parse(record.value())
        amount = _detail(fields, model.schema.amount)
        alerts.append(
            Alert(
                schema_version=SCHEMA_VERSION,
                transaction_id=batch.ids[row],
                score=float(scores[row]),
                threshold=model.threshold,
                model=model.identity,
                amount=None if isinstance(amount, str) else amount,
                transaction_time=_detail(fields, model.schema.time or ROW_FIELD),
                scored_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
                source=Origin.of(record),
                reasons=[
                    Reason(name, _shown(fields, name, model), effect) for name, effect in effects
                ],
                synthetic=fields.get(SYNTHETIC_FIELD) is True,
                carried={name: _verbatim(fields, name) for name in carry},
            )
        )
    return alerts


def _largest_effects(features: Floats, model: Model) -> list[list[tuple[str, float]]]:
    effects = np.nan_to_num(contributions(model, features)).round(4)
    largest = np.argsort(-np.abs(effects), kind="stable")[:, :MOST_REASONS]
    return [
        [(model.schema.features[i], own[i]) for i in top if own[i]]
        for top, own in zip(largest.tolist(), effects.tolist(), strict=True)
    ]


def _shown(fields: Fields, name: str, model: Model) -> float | str | None:
    return (_verbatim if name in model.schema.categories else _detail)(fields, name)


def _detail(fields: Fields, name: str | None) -> float | str | None:
    """As a number if it is one."""
    if name is None:
        return None
    with suppress(BadRecordError):
        value = field(fields, name)
        is_exact = type(value) is int and abs(value) < 2**63  # a float would round nanoseconds
        return value if is_exact else number(value, name)
    return text if isinstance(text := _verbatim(fields, name), str) else None


def _verbatim(fields: Fields, name: str) -> float | str | None:
    """A field that is only reported: no fault in it may cost the alert."""
    with suppress(BadRecordError):
        value = field(fields, name)
        if isinstance(value, int):  # as text if it is long, since many readers would round it
            value = value if abs(value) < LARGEST_EXACT_FLOAT else str(value)
        if isinstance(value, int | float) or (value and is_short_text(value)):
            return value
    return None
