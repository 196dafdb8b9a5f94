"""Turns decisions into alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.messages import (
    SYNTHETIC_FIELD,
    Alert,
    ModelIdentity,
    Origin,
    Reason,
    Record,
)
from fraudcore.contract.times import iso_date, seconds
from models.model import Model
from models.reasons import largest_rises, shown_effects
from models.rules.decisions import Decisions
from stream import reported
from stream.decode.batch import Batch


@dataclass(frozen=True)
class Alerts:
    """Each list goes to a topic of its own."""

    raised: list[Alert] = field(default_factory=list)
    suppressed: list[Alert] = field(default_factory=list)
    of_trials: list[Alert] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.raised or self.suppressed or self.of_trials)


@dataclass(frozen=True)
class Rival:
    """The other model that was given the batch. It may have refused some of the records."""

    model: ModelIdentity
    scored: Sequence[Record]

    def has_scored(self, record: Record) -> bool:
        return id(record) in self._identities

    @cached_property
    def _identities(self) -> set[int]:
        return set(map(id, self.scored))


def decide(
    batch: Batch,
    scores: Floats,
    decisions: Decisions,
    model: Model,
    carry: Sequence[str] = (),
    rival: Rival | None = None,
) -> Alerts:
    alerts = Alerts()
    rows = np.flatnonzero(decisions.alerts | decisions.suppressed | decisions.changed_by_trials)
    if not len(rows):
        return alerts
    reasons = _reasons(batch, model, decisions.by_model)
    trained_until = iso_date(model.last_training_time)
    for row in rows.tolist():
        transaction_time = reported.time(batch, row)
        in_force, on_trial = decisions.names_at(row)
        alert = Alert(
            transaction_id=batch.id_of(row),
            score=float(scores[row]),
            threshold=model.threshold,
            model=model.identity,
            amount=reported.amount(batch, row),
            transaction_time=transaction_time,
            scored_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            source=Origin.of(batch.records[row]),
            reasons=reasons.get(row, []),
            synthetic=batch.fields[SYNTHETIC_FIELD][row] is True,
            carried={name: reported.carried(batch, row, name) for name in carry},
            card=reported.card(batch, row),
            merchant=reported.merchant(batch, row),
            history=reported.history(batch, row),
            transacted_at=iso_date(seconds(transaction_time)),
            trained_until=trained_until,
            rules=in_force,
            trial_rules=on_trial,
            rules_version=decisions.version,
            card_history=reported.card_history(batch, row, model),
            fields=reported.fields_of_frauds(batch, row),
            replay=reported.replay(batch, row),
            compared_with=rival.model if rival and rival.has_scored(batch.records[row]) else None,
        )
        if decisions.alerts[row]:
            alerts.raised.append(alert)
        if decisions.suppressed[row]:
            alerts.suppressed.append(alert)
        if decisions.changed_by_trials[row]:
            alerts.of_trials.append(alert)
    return alerts


def _reasons(batch: Batch, model: Model, by_model: Flags) -> dict[int, list[Reason]]:
    """Reasons explain a high score, so an alert that only a rule has raised gets none."""
    rows = np.flatnonzero(by_model).tolist()
    if not rows:
        return {}
    names = batch.schema.features
    effects_by_row = largest_rises(shown_effects(model, batch.features[rows]))
    return {
        row: [
            Reason(
                feature=names[column],
                value=reported.feature(batch, row, column),
                contribution=contribution,
                usual=model.usual_values[column],
                meaning=model.meanings.get(names[column]),
            )
            for column, contribution in effects
        ]
        for row, effects in zip(rows, effects_by_row, strict=True)
    }
