"""The synthetic feed: rows drawn from one Gaussian mixture per class.

generated.npz holds the mixtures' parameters and no real row; model_training/feed.py fits them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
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
    feature_places = [columns.index(name) for name in schema.features]
    for first in range(0, count, _CHUNK_ROWS):
        # A whole chunk is always drawn, so that a row does not depend on `count`.
        components = random.choice(len(mixture["weights"]), _CHUNK_ROWS, p=mixture["weights"])
        values = random.standard_normal((_CHUNK_ROWS, len(columns) - 1))
        for component, mean in enumerate(mixture["means"]):
            is_member = components == component
            values[is_member] = values[is_member] @ mixture["factors"][component].T + mean
        # Real records have this many digits, so generated ones cost as much to parse.
        values = values.round(14)
        # The mixtures were fitted to log(1 + amount).
        values[:, amount] = np.expm1(values[:, amount].clip(0)).round(2)
        gaps_s = random.exponential(mixture["gap_s"], _CHUNK_ROWS)
        exact_times = after + np.cumsum(gaps_s)
        after = exact_times[-1]
        times = np.ceil(exact_times)
        values = np.column_stack([values, times])
        chunk = Rows(
            numbers=first + np.arange(_CHUNK_ROWS),
            features=values[:, feature_places],
            times=times,
            amounts=values[:, amount],
            labels=mixture["fraud"][components],
        )
        yield chunk[: count - first]
