"""Chooses the threshold: a decision of its own, made on scores of rows the model has not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudcore.contract.schema import Flags, Floats

# Scores closer than this count as one, so an engine's last digits never decide an alert.
_DISTINCT = 1e-9
_TABLE_RECALLS = (0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


@dataclass(frozen=True)
class Rule:
    name: str = "min-precision"
    """Or "alert-rate", "review-cost", "threshold"."""
    value: float = 0.9


class Curve:
    """What each possible threshold would catch, from the strictest to the laxest.

    A threshold lies midway between two distinct scores, and a score at or above it alerts.
    """

    def __init__(self, scores: Floats, frauds: Flags, amounts: Floats) -> None:
        order = np.argsort(-scores, kind="stable")
        ranked = np.append(scores[order], 0.0)
        last = np.flatnonzero(ranked[:-1] - ranked[1:] > _DISTINCT)
        if not len(last):  # every score is 0
            last, ranked = np.array([len(scores) - 1]), np.zeros_like(ranked)
        self.rows = len(scores)
        self.thresholds = (ranked[last] + ranked[last + 1]) / 2
        self.alerts = last + 1
        caught = np.cumsum(frauds[order])[last]
        self.precision, self.recall = caught / self.alerts, caught / frauds.sum()
        self.value = np.cumsum((amounts * frauds)[order])[last]
        self.value_share = self.value / (amounts[frauds].sum() or 1.0)

    def point(self, at: int) -> dict[str, float]:
        return {
            "threshold": float(self.thresholds[at]),
            "alerts_per_100k": float(1e5 * self.alerts[at] / self.rows),
            "precision": float(self.precision[at]),
            "recall": float(self.recall[at]),
            "value_share": float(self.value_share[at]),
        }


def choose(curve: Curve, rule: Rule) -> dict[str, Any]:
    """The manifest's account of the threshold: its value, why, and the choices around it."""
    at, how = _RULES[rule.name](curve, rule.value)
    reached = np.searchsorted(curve.recall, _TABLE_RECALLS).clip(max=len(curve.recall) - 1)
    return {
        "value": float(curve.thresholds[at]),
        "rule": how,
        "choices": [curve.point(i) for i in sorted({at, *reached.tolist()})],
    }


def _min_precision(curve: Curve, least: float) -> tuple[int, str]:
    precise = curve.precision >= least
    if precise.any():
        at = int(np.where(precise, curve.recall, -1).argmax())
        return at, f"the highest recall at a precision of {least:.2f} or more"
    f1 = 2 * curve.precision * curve.recall / np.maximum(curve.precision + curve.recall, 1e-12)
    return int(f1.argmax()), f"the best F1, as no threshold reaches a precision of {least:.2f}"


def _alert_rate(curve: Curve, share: float) -> tuple[int, str]:
    within = int(np.searchsorted(curve.alerts, share * curve.rows, "right"))
    if not within:
        return 0, f"the strictest there is, as none alerts on only {share:.3%} of transactions"
    return within - 1, f"the lowest that alerts on at most {share:.3%} of transactions"


def _review_cost(curve: Curve, cost: float) -> tuple[int, str]:
    at = int((curve.value - cost * curve.alerts).argmax())
    return at, f"the most fraud value caught, less {cost:g} for each alert"


_RULES = {"min-precision": _min_precision, "alert-rate": _alert_rate, "review-cost": _review_cost}
