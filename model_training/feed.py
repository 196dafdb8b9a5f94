"""Fits the synthetic feed's mixtures to the Kaggle training rows. `make models` runs it."""

import sys
from pathlib import Path

import numpy as np
from sklearn.mixture import GaussianMixture

from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from fraudcore.generated import PARAMETERS
from model_training.recipe import Split

_COMPONENTS = {False: 8, True: 2}
_FEWEST_ROWS = 40  # a smaller component's mean would say too much about single rows


def fit_feed(data: DataFile) -> None:
    schema = survey(data)
    rows, _ = Split().apply(read_all(data, schema))
    x = rows.features.copy()
    amount = schema.features.index("Amount")
    x[:, amount] = np.log1p(x[:, amount])
    samples = {False: x[~rows.frauds][::5], True: x[rows.frauds]}
    mixtures = {
        fraud: GaussianMixture(count, reg_covar=1e-3, random_state=0).fit(samples[fraud])
        for fraud, count in _COMPONENTS.items()
    }
    sizes = np.concatenate([m.weights_ * (rows.frauds == f).sum() for f, m in mixtures.items()])
    if sizes.min() < _FEWEST_ROWS:
        raise ValueError(f"a component stands for only {sizes.min():.0f} rows")
    np.savez_compressed(
        PARAMETERS,
        columns=schema.features,
        weights=sizes / sizes.sum(),
        fraud=np.repeat(list(_COMPONENTS), list(_COMPONENTS.values())),
        means=np.vstack([m.means_ for m in mixtures.values()]),
        factors=np.linalg.cholesky(np.vstack([m.covariances_ for m in mixtures.values()])),
        gap_s=np.ptp(rows.times) / len(rows),
    )


if __name__ == "__main__":
    fit_feed(DataFile(Path(sys.argv[1])))
