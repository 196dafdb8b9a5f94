import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

from model_training.thresholds import Curve, ThresholdRule, choose

SCORES = np.array([0.9, 0.8, 0.8, 0.6, 0.4, 0.2, 0.0, 0.0])
FRAUDS = np.array([1, 1, 1, 0, 1, 0, 0, 0], bool)
AMOUNTS = np.array([10, 10, 10, 999, 50, 999, 999, 999.0])


@pytest.mark.parametrize(
    ("rule", "threshold"),
    [
        (ThresholdRule(), 0.7),
        (ThresholdRule("min-precision", 0.8), 0.3),
        (ThresholdRule("alert-rate", 0.25), 0.85),
        (ThresholdRule("alert-rate", 0.5), 0.5),
        (ThresholdRule("review-cost", 5), 0.3),
        (ThresholdRule("review-cost", 30), 0.85),
    ],
)
def test_each_rule_lands_midway_between_two_distinct_scores(rule, threshold):
    assert choose(Curve(SCORES, FRAUDS, AMOUNTS), rule).value == pytest.approx(threshold)


def test_the_best_f1_is_taken_and_named_where_the_precision_is_out_of_reach():
    chosen = choose(
        Curve(SCORES, np.array([0, 1, 1, 0, 0, 0, 0, 1], bool), AMOUNTS), ThresholdRule()
    )
    assert chosen.value == pytest.approx(0.7)
    assert "best F1" in chosen.rule


@given(st.lists(st.tuples(st.integers(1, 20), st.booleans()), min_size=1))
def test_the_default_rule_finds_scikit_learns_highest_recall(rows):
    scores, frauds = np.array([s / 20 for s, _ in rows]), np.array([f for _, f in rows])
    assume(frauds.any())
    precision, recall, _ = precision_recall_curve(frauds, scores)
    assume((precision[:-1] >= 0.9).any())
    alerts = scores >= choose(Curve(scores, frauds, scores), ThresholdRule()).value
    assert frauds[alerts].mean() >= 0.9
    assert alerts[frauds].mean() == pytest.approx(recall[precision >= 0.9].max())
