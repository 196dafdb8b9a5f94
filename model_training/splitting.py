"""Divides rows into those that a model learns from and those that test it."""

import logging
import math
from dataclasses import astuple, dataclass, field

import numpy as np
from sklearn.model_selection import train_test_split

from fraudcore.contract.arrays import Floats, Indices
from fraudcore.contract.durations import spell_span
from fraudcore.contract.rows import Rows
from fraudcore.errors import SetupError
from models.manifest import Periods

log = logging.getLogger(__name__)

FEWEST_OF_A_CLASS = 10
_METHODS = ("time", "random", "stratified")


@dataclass(frozen=True)
class Split:
    method: str = "time"
    test_size: float = 0.2
    seed: int = 0
    periods: Periods = field(default_factory=Periods)

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise SetupError(
                f"--split {self.method} is unknown. Choose from: {', '.join(_METHODS)}."
            )
        if not 0 < self.test_size < 1:
            raise SetupError("--test-size is a share between 0 and 1, such as 0.2.")
        dates = [date for date in astuple(self.periods) if date is not None]
        if dates and self.method != "time":
            raise SetupError(f"Give either dates or --split {self.method}.")
        if dates != sorted(dates):
            raise SetupError(
                "The dates have to be in this order: --train-from, --train-until, --test-from, "
                "--test-until."
            )

    def apply(self, rows: Rows) -> tuple[Rows, Rows]:
        training, test = self.places(rows)
        return rows[training], rows[test]

    def places(self, rows: Rows, gap_s: float = 0) -> tuple[Indices, Indices]:
        """Returns those of the training rows and of the test rows.

        By time, `gap_s` lies between them, so that every training label was known before the test.
        """
        check_class_sizes(rows, FEWEST_OF_A_CLASS, "The file has")
        if self.method == "time":
            training, test = self._by_time(rows.times, gap_s)
        else:
            training, test = train_test_split(
                np.arange(len(rows)),
                test_size=self.test_size,
                random_state=self.seed,
                stratify=rows.frauds if self.method == "stratified" else None,
            )
        after_the_gap = f"With a gap of {spell_span(gap_s)} for labels, the" if gap_s else "The"
        check_class_sizes(rows[training], FEWEST_OF_A_CLASS, f"{after_the_gap} training rows have")
        check_class_sizes(rows[test], 1, f"{after_the_gap} test rows have")
        return training, test

    def _by_time(self, times: Floats, gap_s: float) -> tuple[Indices, Indices]:
        """Each part is in time order, and rows of one moment stay together."""
        order = np.argsort(times, kind="stable")
        in_order = times[order]
        train_from, train_until, test_from, test_until = astuple(self.periods)
        first = in_order.searchsorted(-math.inf if train_from is None else train_from)
        end = in_order.searchsorted(math.inf if test_until is None else test_until)
        if first == end:
            raise SetupError("No row lies between these dates.")
        if test_from is None and train_until is None:
            test_from = in_order[first + int((end - first) * (1 - self.test_size))]
        if test_from is None:
            test_from = train_until + gap_s
        if train_until is None:
            train_until = test_from - gap_s
        if train_until + gap_s > test_from + 1:
            log.warning(
                "The test starts before the last training labels would be known, so its figures "
                "may flatter the model. Leave out --test-from or --train-until to get a gap."
            )
        training_end, test_start = in_order.searchsorted([train_until, test_from])
        return order[first:training_end], order[test_start:end]


def check_class_sizes(rows: Rows, fewest: int, subject: str) -> None:
    frauds = int(rows.frauds.sum())
    if min(frauds, len(rows) - frauds) < fewest:
        raise SetupError(
            f"{subject} too few of one class: {frauds} frauds in {len(rows)} rows, where {fewest} "
            "of each are needed. Use more rows, or another --split, --test-size or dates."
        )
