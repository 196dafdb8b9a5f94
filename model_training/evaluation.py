"""How a model did on test rows."""

import numpy as np
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.rows import Rows
from models.manifest import Evaluation


def evaluate(scores: Floats, threshold: float, rows: Rows) -> Evaluation:
    alerts = scores >= threshold
    frauds = rows.frauds
    matrix = confusion_matrix(frauds, alerts, labels=[False, True])
    tn, fp, fn, tp = matrix.ravel().tolist()
    return Evaluation(
        auprc=float(average_precision_score(frauds, scores)),
        roc_auc=float(roc_auc_score(frauds, scores)),
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        precision=tp / (tp + fp) if tp else 0.0,
        recall=tp / (tp + fn),
        f1=2 * tp / (2 * tp + fp + fn),
        value_caught=_total(rows.amounts[alerts & frauds]),
        value_missed=_total(rows.amounts[~alerts & frauds]),
    )


def auprc_interval(scores: Floats, frauds: Flags, resamples: int = 500) -> list[float]:
    """The middle 95% over bootstrap resamples of the rows."""
    # Rows that score below every fraud cannot change the figure, and are most of the work.
    is_relevant = scores >= scores[frauds].min()
    random = np.random.default_rng(0)
    count = len(scores)
    figures = []
    for _ in range(resamples):
        times_drawn = np.bincount(random.integers(count, size=count), minlength=count)
        if not times_drawn[frauds].any():
            continue
        kept = is_relevant & (times_drawn > 0)
        auprc = average_precision_score(frauds[kept], scores[kept], sample_weight=times_drawn[kept])
        figures.append(auprc)
    return [float(bound) for bound in np.percentile(figures, [2.5, 97.5])]


def _total(amounts: Floats) -> float:
    return round(float(np.nansum(amounts)), 2)
