"""The figures of `evaluate`. Its JSON mirrors these classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from fraudcore.contract.arrays import Flags, Floats, Indices
from fraudcore.contract.durations import DAY_S
from model_training.evaluation import (
    evaluate,
    groups_by_key,
    middle_95,
    resampled_auprcs,
    stretches_of_time,
    total_value,
)
from model_training.judging.backtest import Backtest, backtest
from model_training.judging.period import Period
from models.manifest import Evaluation
from models.model import Model


@dataclass(frozen=True)
class ModelFigures(Evaluation):
    model: str
    hash: str
    threshold: float
    auprc_interval: list[float]
    alerts_per_day: float | None
    card_precision: float | None
    only_it_caught: int
    """The frauds that no other of the bundles alerts on."""
    only_it_caught_value: float


@dataclass(frozen=True)
class Difference:
    """The AUPRC of `model`, less that of the one that it is held `against`."""

    model: str
    against: str
    auprc: float
    interval: list[float]
    is_real: bool


@dataclass(frozen=True)
class Judgement:
    rows: int
    frauds: int
    first_time: float | None
    last_time: float | None
    """Those two are in seconds."""
    time_unit: str | None
    """It is what the bundles' own times count, if those are numbers."""
    rows_kept_out: int
    has_amounts: bool
    cards_per_day: int
    resampled: str
    models: list[ModelFigures]
    differences: list[Difference]
    backtests: list[Backtest]
    warnings: list[str]


def judge(period: Period, models: Mapping[str, Model], cards_per_day: int) -> Judgement:
    rows = period.rows
    per_day = period.rows_per_day
    cards = None if period.cards is None else groups_by_key(period.cards)
    groups = stretches_of_time(rows.times) if cards is None else cards
    resampled = resampled_auprcs(list(period.scores.values()), rows.frauds, groups)
    auprcs = dict(zip(period.scores, resampled.T, strict=True))
    alerts = {name: model.alerts(period.scores[name]) for name, model in models.items()}
    is_caught_once = rows.frauds & (sum(alerts.values()) == 1)

    figures = []
    for name, model in models.items():
        scores = period.scores[name]
        of_cards = None
        if cards is not None and per_day:
            of_cards = card_precision(rows.times, cards, scores, rows.frauds, cards_per_day)
        one = ModelFigures(
            **vars(evaluate(scores, model.threshold, rows)),
            model=name,
            hash=model.hash,
            threshold=model.threshold,
            auprc_interval=middle_95(auprcs[name]),
            alerts_per_day=per_day and per_day * float(alerts[name].mean()),
            card_precision=of_cards,
            only_it_caught=int((is_caught_once & alerts[name]).sum()),
            only_it_caught_value=total_value(rows, is_caught_once & alerts[name]),
        )
        figures.append(one)
    has_times = period.schema.time is not None
    return Judgement(
        rows=len(rows),
        frauds=int(rows.frauds.sum()),
        first_time=float(rows.times.min()) if has_times else None,
        last_time=float(rows.times.max()) if has_times else None,
        time_unit=period.schema.time_style.unit,
        rows_kept_out=period.kept_out,
        has_amounts=bool(rows.values.any()),
        cards_per_day=cards_per_day,
        resampled="stretches of time" if cards is None else "cards",
        models=figures,
        differences=[_difference(*pair, auprcs) for pair in combinations(figures, 2)],
        backtests=[backtest(period, name) for name in period.decisions],
        warnings=period.warnings + _too_few_cards(period, cards, cards_per_day),
    )


def card_precision(
    times: Floats, cards: Indices, scores: Floats, frauds: Flags, cards_per_day: int
) -> float:
    """The share of each day's highest-scoring cards that had a fraud that day, as a daily mean.

    It is the Fraud Detection Handbook's measure. A card that has been caught is not checked again.
    """
    table = pd.DataFrame({"day": times // DAY_S, "card": cards, "score": scores, "fraud": frauds})
    caught: set[int] = set()
    precisions = []
    for _, of_day in table.groupby("day"):
        open_rows = of_day[~of_day.card.isin(caught)]
        by_card = open_rows.groupby("card")[["score", "fraud"]].max()
        checked = by_card.nlargest(cards_per_day, "score")
        precisions.append(checked.fraud.sum() / cards_per_day)
        caught.update(checked.index[checked.fraud])
    return float(np.mean(precisions))


def _too_few_cards(period: Period, cards: Indices | None, cards_per_day: int) -> list[str]:
    if cards is None or not period.rows_per_day:
        return []
    usual = pd.Series(cards).groupby(period.rows.times // DAY_S).nunique().median()
    if usual > 2 * cards_per_day:
        return []
    return [
        f"A day has only about {usual:.0f} cards, so give a lower --cards-per-day to rank them."
    ]


def _difference(first: ModelFigures, other: ModelFigures, auprcs: dict[str, Floats]) -> Difference:
    low, high = middle_95(auprcs[other.model] - auprcs[first.model])
    return Difference(
        model=other.model,
        against=first.model,
        auprc=other.auprc - first.auprc,
        interval=[low, high],
        is_real=low > 0 or high < 0,
    )
