"""Turns decisions into alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import compress

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.messages import (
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

    def named_for(self, batch: Batch, rows: list[int]) -> list[ModelIdentity | None]:
        """Gives its identity for each of these rows that it has scored too."""
        if self.scored is batch.records:
            return [self.model] * len(rows)
        scored = set(map(id, self.scored))
        return [self.model if id(batch.records[row]) in scored else None for row in rows]


def decide(
    batch: Batch,
    scores: Floats,
    decisions: Decisions,
    model: Model,
    carry: Sequence[str] = (),
    rival: Rival | None = None,
) -> Alerts:
    is_of_interest = decisions.alerts | decisions.suppressed | decisions.changed_by_trials
    rows = np.flatnonzero(is_of_interest).tolist()
    if not rows:
        return Alerts()
    alerts = _alerts(batch, rows, scores, decisions, model, carry, rival)
    return Alerts(
        raised=list(compress(alerts, decisions.alerts[rows].tolist())),
        suppressed=list(compress(alerts, decisions.suppressed[rows].tolist())),
        of_trials=list(compress(alerts, decisions.changed_by_trials[rows].tolist())),
    )


def _alerts(
    whole_batch: Batch,
    rows: list[int],
    all_scores: Floats,
    decisions: Decisions,
    model: Model,
    carry: Sequence[str],
    rival: Rival | None,
) -> list[Alert]:
    """In a storm every row has an alert, so each field is worked out as a column."""
    batch = whole_batch.only(rows)
    scores = all_scores[rows].tolist()
    reasons = _reasons(batch, model, decisions.by_model[rows])
    in_force, on_trial = decisions.names_at(rows)
    rivals = rival.named_for(whole_batch, rows) if rival else [None] * len(rows)
    amounts = reported.amounts(batch)
    times = reported.times(batch)
    synthetic = reported.synthetic(batch)
    carried = {name: reported.carried(batch, name) for name in carry}
    cards = reported.cards(batch)
    merchants = reported.merchants(batch)
    histories = reported.histories(batch)
    card_histories = reported.card_histories(batch, model)
    fields = reported.fields_of_frauds(batch)
    replays = reported.replays(batch)
    scored_at = datetime.now(UTC).isoformat(timespec="milliseconds")
    trained_until = iso_date(model.last_training_time)
    return [
        Alert(
            transaction_id=id_,
            score=scores[row],
            threshold=model.threshold,
            model=model.identity,
            amount=amounts[row],
            transaction_time=times[row],
            scored_at=scored_at,
            source=Origin.of(batch.records[row]),
            reasons=reasons[row],
            synthetic=synthetic[row],
            carried={name: column[row] for name, column in carried.items()},
            card=cards[row],
            merchant=merchants[row],
            history=histories[row],
            transacted_at=iso_date(seconds(times[row])),
            trained_until=trained_until,
            rules=in_force[row],
            trial_rules=on_trial[row],
            rules_version=decisions.version,
            card_history=card_histories[row],
            fields=fields[row],
            replay=replays[row],
            compared_with=rivals[row],
        )
        for row, id_ in enumerate(batch.ids)
    ]


def _reasons(batch: Batch, model: Model, by_model: Flags) -> list[list[Reason]]:
    """Reasons explain a high score, so an alert that only a rule has raised gets none."""
    reasons: list[list[Reason]] = [[] for _ in range(len(batch))]
    if not by_model.any():
        return reasons
    effects = np.zeros_like(batch.features)
    effects[by_model] = shown_effects(model, batch.features[by_model])
    rows, columns = largest_rises(effects)
    values = reported.features(batch, rows, columns)
    contributions = effects[rows, columns].tolist()
    names, usuals, meanings = batch.schema.features, model.usual_values, model.meanings
    cells = zip(rows.tolist(), columns.tolist(), values, contributions, strict=True)
    for row, column, value, contribution in cells:
        name = names[column]
        reasons[row].append(Reason(name, value, contribution, usuals[column], meanings.get(name)))
    return reasons
