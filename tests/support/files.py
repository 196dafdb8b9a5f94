"""Generated transaction files, and what `score` says of them."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.generated import generate
from tests.support.processes import run

FEATURES = (*(f"V{i}" for i in range(1, 29)), "Amount")


def generated_table(rows, fraud_share=0.05, seed=1):
    """Synthetic rows in Kaggle's layout, with frauds enough for a lost alert to be noticed."""
    frauds = round(rows * fraud_share)
    pool = Rows.join(list(generate(Schema(FEATURES), max(rows * 2, frauds * 700), seed=seed)))
    chosen = np.r_[
        np.flatnonzero(pool.labels)[:frauds], np.flatnonzero(~pool.labels)[: rows - frauds]
    ]
    picked = pool[np.random.default_rng(seed).permutation(chosen)]
    table = pd.DataFrame(picked.features, columns=FEATURES)
    table.insert(0, "Time", 200_000 + np.arange(len(table)) // 2)
    table["Class"] = picked.labels.astype(int)
    return table


@dataclass
class Scored:
    path: Path
    scores: list[float]
    alerts: set[int]

    @classmethod
    def of(cls, path, *options):
        rows = list(csv.DictReader(io.StringIO(run("score", path, *options).stdout)))
        assert [int(row["row"]) for row in rows] == list(range(len(rows)))
        alerts = {int(row["row"]) for row in rows if row["alert"] == "1"}
        return cls(path, [float(row["score"]) for row in rows], alerts)


def row_of(transaction_id):
    return int(transaction_id.rpartition("-")[2])
