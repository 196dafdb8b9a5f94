"""The synthetic feed: rows drawn from one Gaussian mixture per class.

generated.npz holds the mixtures' parameters and no real row; model_training/feed.py fits them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fraudcore.contract.schema import Rows, Schema
from fraudcore.errors import SetupError

PARAMETERS = Path(__file__).with_name("generated.npz")
DEFAULT_ROWS = 100_000
_CHUNK_ROWS = 10_000


def generate(schema: Schema, count: int, *, after: float = 0.0, seed: int = 0) -> Iterator[Rows]:
    """Yields `count` rows, timed later than `after`. A longer feed starts with a shorter one."""
    with np.load(PARAMETERS) as stored:
        mixture = dict(stored)
    columns = [*mixture["columns"].tolist(), "Time"]
    if unknown := [name for name in schema.features if name not in columns]:
        raise SetupError(
            f"The synthetic feed has Kaggle's columns, and the model needs {unknown[0]}: "
            "pass a file that has it."
        )
    amount = columns.index("Amount")
    random = np.random.default_rng(seed)
    for first in range(0, count, _CHUNK_ROWS):
        component = random.choice(len(mixture["weights"]), _CHUNK_ROWS, p=mixture["weights"])
        values = random.standard_normal((_CHUNK_ROWS, len(columns) - 1))
        for k, (mean, factor) in enumerate(zip(mixture["means"], mixture["factors"], strict=True)):
            values[component == k] = values[component == k] @ factor.T + mean
        values = values.round(14)  # as many digits as real records have, so as costly to parse
        values[:, amount] = np.expm1(values[:, amount].clip(0)).round(2)
        times = after + np.cumsum(random.exponential(mixture["gap_s"], _CHUNK_ROWS))
        after, times = times[-1], np.ceil(times)
        values = np.column_stack([values, times])
        yield Rows(
            numbers=first + np.arange(_CHUNK_ROWS),
            features=values[:, [columns.index(name) for name in schema.features]],
            times=times,
            amounts=values[:, amount],
            labels=mixture["fraud"][component],
        )[: count - first]
