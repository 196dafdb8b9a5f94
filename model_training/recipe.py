"""Everything that decides what `train` learns from a table."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from sklearn.model_selection import train_test_split

from fraudcore.contract.rows import Rows
from fraudcore.errors import SetupError
from fraudcore.splits import split_by_time
from model_training.kinds.fitted import Params
from model_training.kinds.registry import KINDS
from model_training.kinds.samplers import SAMPLERS
from model_training.scalers import SCALERS
from model_training.thresholds import Rule

FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Split:
    method: str = "time"
    test_size: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("--split", self.method, ("time", "random", "stratified"))
        if not 0 < self.test_size < 1:
            raise SetupError("--test-size is a share between 0 and 1, such as 0.2.")

    def apply(self, rows: Rows) -> tuple[Rows, Rows]:
        """The training rows and the test rows."""
        _check_class_sizes(rows, FEWEST_OF_A_CLASS, "The file has")
        if self.method == "time":
            training, test = split_by_time(rows.times, self.test_size)
        else:
            training, test = train_test_split(
                np.arange(len(rows)),
                test_size=self.test_size,
                random_state=self.seed,
                stratify=rows.frauds if self.method == "stratified" else None,
            )
        _check_class_sizes(rows[training], FEWEST_OF_A_CLASS, "The training rows have")
        _check_class_sizes(rows[test], 1, "The test rows have")
        return rows[training], rows[test]


@dataclass(frozen=True)
class Recipe:
    kind: str
    split: Split = field(default_factory=Split)
    sampler: str | None = None
    """None means the kind's default."""
    scaler: str = "standard"
    scaled: tuple[str, ...] | None = None
    """These columns are scaled. None means the kind's default."""
    params: Params = field(default_factory=dict)
    rule: Rule = field(default_factory=Rule)
    folds: int | None = None
    """1 sets a quarter of the training rows aside for the threshold, and never fits to them."""

    def __post_init__(self) -> None:
        _check_choice("--model", self.kind, KINDS)
        _check_choice("--scaler", self.scaler, SCALERS)
        _check_choice("--sampler", self.used_sampler, SAMPLERS)

    @property
    def used_sampler(self) -> str:
        return self.sampler or KINDS[self.kind].sampler

    @property
    def used_folds(self) -> int:
        return self.folds or KINDS[self.kind].folds

    @property
    def used_params(self) -> Params:
        return KINDS[self.kind].params | self.params


def _check_choice(option: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise SetupError(f"{option} {value} is unknown. Choose from: {', '.join(known)}.")


def _check_class_sizes(rows: Rows, fewest: int, subject: str) -> None:
    frauds = int(rows.frauds.sum())
    if min(frauds, len(rows) - frauds) < fewest:
        raise SetupError(
            f"{subject} too few of one class: {frauds} frauds in {len(rows)} rows, where {fewest} "
            "of each are needed. Use more rows, or another --split or --test-size."
        )
