"""What rules would have done to one bundle's alerts in a period."""

from dataclasses import dataclass

from fraudcore.contract.arrays import Flags
from model_training.evaluation import total_value
from model_training.judging.period import Period


@dataclass(frozen=True)
class Effect:
    """Some hits, and how they change the model's own alerts. A loss is negative."""

    hits: int
    hits_per_day: float | None
    precision: float | None
    """The share of the hits that are frauds."""
    frauds_added: int
    false_alerts_added: int
    fraud_value_added: float


@dataclass(frozen=True)
class RuleEffect(Effect):
    name: str
    then: str
    trial: bool


@dataclass(frozen=True)
class Backtest:
    model: str
    rules_version: str | None
    rules: list[RuleEffect]
    """Each is taken alone with the model, whether or not it is on trial."""
    together: Effect
    """Its hits are the alerts that a worker would have raised, by the model or by a rule."""


def backtest(period: Period, model: str) -> Backtest:
    decisions = period.decisions[model]
    by_model = decisions.by_model
    effects = []
    for rule, hits in zip(decisions.rules, decisions.hits, strict=True):
        alerts = by_model | hits if rule.then == "alert" else by_model & ~hits
        effect = _effect(period, hits, before=by_model, after=alerts)
        effects.append(RuleEffect(**vars(effect), name=rule.name, then=rule.then, trial=rule.trial))
    together = _effect(period, decisions.alerts, before=by_model, after=decisions.alerts)
    return Backtest(model, decisions.version, effects, together)


def _effect(period: Period, hits: Flags, *, before: Flags, after: Flags) -> Effect:
    rows = period.rows
    frauds = rows.frauds
    return Effect(
        hits=int(hits.sum()),
        hits_per_day=period.rows_per_day and period.rows_per_day * float(hits.mean()),
        precision=float(frauds[hits].mean()) if hits.any() else None,
        frauds_added=int(after[frauds].sum() - before[frauds].sum()),
        false_alerts_added=int(after[~frauds].sum() - before[~frauds].sum()),
        fraud_value_added=total_value(rows, after & frauds) - total_value(rows, before & frauds),
    )
