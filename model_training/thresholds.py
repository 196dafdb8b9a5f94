"""Chooses the threshold: a decision of its own, made on scores of rows the model has not seen."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.durations import DAY_S
from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models.manifest import Threshold

# Scores closer than this count as one, so an engine's last digits never decide an alert.
_SMALLEST_GAP = 1e-9
# Times that span less than this are more likely counts of hours or days, read as seconds.
_SHORTEST_SPAN_S = 3600


@dataclass(frozen=True)
class ThresholdRule:
    name: str = "min-precision"
    """The option that asked for it: "threshold", or one of those at the end of this file."""
    value: float = 0.9

    def require_columns(self, schema: Schema, rows_per_day: float | None) -> None:
        if self.name == "review-cost" and not schema.amount:
            raise SetupError(
                "--review-cost is weighed against amounts: name their column with --amount."
            )
        if self.name == "alerts-per-day" and rows_per_day is None:
            raise SetupError(
                "--alerts-per-day needs times that span an hour or more: see --time and "
                "--time-unit."
            )


class Curve:
    """What each possible threshold would catch, from the strictest to the laxest.

    A threshold lies midway between two distinct scores, and a score at or above it alerts.
    """

    def __init__(
        self, scores: Floats, frauds: Flags, values: Floats, rows_per_day: float | None = None
    ) -> None:
        order = np.argsort(-scores, kind="stable")
        ranked = np.append(scores[order], 0.0)
        # For each threshold, this is the rank of the lowest score that still alerts.
        last_alert = np.flatnonzero(ranked[:-1] - ranked[1:] > _SMALLEST_GAP)
        if not len(last_alert):
            # Every score is 0, so the only threshold is 0, which alerts on every row.
            last_alert = np.array([len(scores) - 1])
            ranked = np.zeros_like(ranked)
        self.rows = len(scores)
        self.rows_per_day = rows_per_day
        self.thresholds = (ranked[last_alert] + ranked[last_alert + 1]) / 2
        self.alerts = last_alert + 1
        caught = np.cumsum(frauds[order])[last_alert]
        self.precision = caught / self.alerts
        self.recall = caught / frauds.sum()
        self.value_caught = np.cumsum((values * frauds)[order])[last_alert]


@dataclass(frozen=True)
class ScoredRows:
    rows: Rows
    scores: Floats
    rows_per_day: float | None
    """It is that of all the traffic, even where these rows are a sample."""
    description: str
    """It says which rows they are, in words for the card."""
    may_have_been_seen: bool = False

    def curve(self) -> Curve:
        return Curve(self.scores, self.rows.frauds, self.rows.values, self.rows_per_day)


def rows_per_day(rows: Rows, schema: Schema, less_s: float = 0) -> float | None:
    span_s = float(np.ptp(rows.times) - less_s)
    return len(rows) * DAY_S / span_s if schema.time and span_s >= _SHORTEST_SPAN_S else None


def given_threshold(value: float) -> Threshold:
    return Threshold(value=value, rule="given with --threshold", choices=())


def choose(curve: Curve, rule: ThresholdRule) -> Threshold:
    chosen, reason = _RULES[rule.name](curve, rule.value)
    return Threshold(value=float(curve.thresholds[chosen]), rule=reason, choices=())


def _min_precision(curve: Curve, least: float) -> tuple[int, str]:
    is_precise = curve.precision >= least
    if is_precise.any():
        index = int(np.where(is_precise, curve.recall, -1).argmax())
        return index, f"the highest recall at a precision of {least:.2f} or more"
    f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12)
    return int(f1.argmax()), f"the best F1, as no threshold reaches a precision of {least:.2f}"


def _alert_rate(curve: Curve, share: float) -> tuple[int, str]:
    return _within(curve, share, f"{share:.3%} of transactions")


def _alerts_per_day(curve: Curve, count: float) -> tuple[int, str]:
    assert curve.rows_per_day
    return _within(curve, count / curve.rows_per_day, f"{count:,g} transactions a day")


def _within(curve: Curve, share: float, limit: str) -> tuple[int, str]:
    within_limit = int(np.searchsorted(curve.alerts, share * curve.rows, "right"))
    if not within_limit:
        return 0, f"the strictest there is, as none alerts on only {limit}"
    return within_limit - 1, f"the lowest that alerts on at most {limit}"


def _review_cost(curve: Curve, cost: float) -> tuple[int, str]:
    savings = curve.value_caught - cost * curve.alerts
    return int(savings.argmax()), f"the most fraud value caught, less {cost:g} for each alert"


# Each returns the index of its threshold on the curve, and the reason in words for the card.
_RULES = {
    "min-precision": _min_precision,
    "alert-rate": _alert_rate,
    "alerts-per-day": _alerts_per_day,
    "review-cost": _review_cost,
}
