"""How a model did on test rows."""

from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from fraudcore.contract.schema import Flags, Floats, Rows


def evaluate(scores: Floats, threshold: float, rows: Rows) -> dict[str, Any]:
    alerts, frauds = scores >= threshold, rows.frauds
    tn, fp, fn, tp = confusion_matrix(frauds, alerts, labels=[False, True]).ravel().tolist()
    return {
        "auprc": float(average_precision_score(frauds, scores)),
        "roc_auc": float(roc_auc_score(frauds, scores)),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "precision": tp / (tp + fp) if tp else 0.0,
        "recall": tp / (tp + fn),
        "f1": 2 * tp / (2 * tp + fp + fn),
        "value_caught": round(float(np.nansum(rows.amounts[alerts & frauds])), 2),
        "value_missed": round(float(np.nansum(rows.amounts[~alerts & frauds])), 2),
    }


def auprc_interval(scores: Floats, frauds: Flags, resamples: int = 500) -> list[float]:
    """The middle 95% over bootstrap resamples of the rows."""
    # Rows below every fraud cannot change the figure, and are most of the work.
    matters = scores >= scores[frauds].min()
    random = np.random.default_rng(0)
    figures = []
    for _ in range(resamples):
        drawn = np.bincount(random.integers(len(scores), size=len(scores)), minlength=len(scores))
        if drawn[frauds].any():
            kept = matters & (drawn > 0)
            figures.append(
                average_precision_score(frauds[kept], scores[kept], sample_weight=drawn[kept])
            )
    return [float(bound) for bound in np.percentile(figures, [2.5, 97.5])]
