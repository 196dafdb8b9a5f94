"""Chooses the threshold: a decision of its own, made on scores of rows the model has not seen."""

from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from models.manifest import Threshold, ThresholdChoice

# Scores closer than this count as one, so an engine's last digits never decide an alert.
_SMALLEST_GAP = 1e-9
# The card lists the strictest threshold that reaches each of these recalls.
_LISTED_RECALLS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


@dataclass(frozen=True)
class Rule:
    name: str = "min-precision"
    """The option that asked for it: min-precision, alert-rate, review-cost or threshold."""
    value: float = 0.9


class Curve:
    """What each possible threshold would catch, from the strictest to the laxest.

    A threshold lies midway between two distinct scores, and a score at or above it alerts.
    """

    def __init__(self, scores: Floats, frauds: Flags, amounts: Floats) -> None:
        order = np.argsort(-scores, kind="stable")
        ranked = np.append(scores[order], 0.0)
        # For each threshold, this is the rank of the lowest score that still alerts.
        last_alert = np.flatnonzero(ranked[:-1] - ranked[1:] > _SMALLEST_GAP)
        if not len(last_alert):
            # Every score is 0, so the only threshold is 0, which alerts on every row.
            last_alert = np.array([len(scores) - 1])
            ranked = np.zeros_like(ranked)
        self.rows = len(scores)
        self.thresholds = (ranked[last_alert] + ranked[last_alert + 1]) / 2
        self.alerts = last_alert + 1
        caught = np.cumsum(frauds[order])[last_alert]
        self.precision = caught / self.alerts
        self.recall = caught / frauds.sum()
        fraud_amounts = amounts * frauds
        self.value_caught = np.cumsum(fraud_amounts[order])[last_alert]
        fraud_value = amounts[frauds].sum()
        self.value_share = self.value_caught / fraud_value if fraud_value else self.value_caught

    def choice(self, index: int) -> ThresholdChoice:
        return ThresholdChoice(
            threshold=float(self.thresholds[index]),
            alerts_per_100k=float(1e5 * self.alerts[index] / self.rows),
            precision=float(self.precision[index]),
            recall=float(self.recall[index]),
            value_share=float(self.value_share[index]),
        )


def given_threshold(value: float) -> Threshold:
    return Threshold(value=value, rule="given with --threshold", choices=())


def choose(curve: Curve, rule: Rule) -> Threshold:
    """Returns the threshold, with the reason for it and the other choices around it."""
    chosen, reason = _RULES[rule.name](curve, rule.value)
    laxest = len(curve.recall) - 1
    at_listed_recalls = np.searchsorted(curve.recall, _LISTED_RECALLS).clip(max=laxest)
    listed = sorted({chosen, *at_listed_recalls.tolist()})
    return Threshold(
        value=float(curve.thresholds[chosen]),
        rule=reason,
        choices=tuple(curve.choice(index) for index in listed),
    )


def _min_precision(curve: Curve, least: float) -> tuple[int, str]:
    is_precise = curve.precision >= least
    if is_precise.any():
        index = int(np.where(is_precise, curve.recall, -1).argmax())
        return index, f"the highest recall at a precision of {least:.2f} or more"
    f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12)
    return int(f1.argmax()), f"the best F1, as no threshold reaches a precision of {least:.2f}"


def _alert_rate(curve: Curve, share: float) -> tuple[int, str]:
    within_rate = int(np.searchsorted(curve.alerts, share * curve.rows, "right"))
    if not within_rate:
        return 0, f"the strictest there is, as none alerts on only {share:.3%} of transactions"
    return within_rate - 1, f"the lowest that alerts on at most {share:.3%} of transactions"


def _review_cost(curve: Curve, cost: float) -> tuple[int, str]:
    savings = curve.value_caught - cost * curve.alerts
    return int(savings.argmax()), f"the most fraud value caught, less {cost:g} for each alert"


# Each returns the index of its threshold on the curve, and the reason in words for the card.
_RULES = {"min-precision": _min_precision, "alert-rate": _alert_rate, "review-cost": _review_cost}
