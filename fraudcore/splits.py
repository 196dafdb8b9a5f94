"""Divides rows into those that a model learns from and those that test it."""

import numpy as np

from fraudcore.contract.arrays import Floats, Indices


def split_by_time(times: Floats, test_size: float) -> tuple[Indices, Indices]:
    """The earlier rows and the later ones, each in time order.

    Rows of one moment stay together, so "after the last training time" is exactly the test set.
    """
    order = np.argsort(times, kind="stable")
    sorted_times = times[order]
    first_test_time = sorted_times[int(len(times) * (1 - test_size))]
    cut = np.searchsorted(sorted_times, first_test_time)
    return order[:cut], order[cut:]
