"""What a worker's options and an alert storm cost, against a worker without them."""

import timeit
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np
import orjson

from benchmarks.feeds import rows_of
from benchmarks.shapes import Row
from benchmarks.side_by_side import Backlog, drain_side_by_side, send_plainly
from fraudcore.contract.arrays import Floats
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudstream.bench.load_test import RECORD_BYTES
from fraudstream.scratch import scratch_topics
from models.bundle import load
from models.model import Model
from producer.feed import Feed
from stream.consume.batch_size import LARGEST_BATCH

ROWS = 500_000
_SHADOW = "shipped:dnn"
_ALWAYS = "--threshold 0"
_ENSEMBLE = "--model shipped:ensemble"


@dataclass(frozen=True)
class _Change:
    adds: str
    to: str = ""
    is_on_frauds: bool = False
    """Its feed has only rows that the forest alerts on, whose reasons take longest."""


_CHANGES = {
    "every score": _Change("--publish-scores"),
    "ensemble": _Change(_ENSEMBLE),
    "shadow, less its engine": _Change(f"--shadow {_SHADOW}"),
    "threshold 0": _Change(_ALWAYS),
    "threshold 0, ensemble": _Change(_ALWAYS, to=_ENSEMBLE),
    "all frauds": _Change(_ALWAYS, is_on_frauds=True),
    "all frauds, ensemble": _Change(_ALWAYS, to=_ENSEMBLE, is_on_frauds=True),
}


def compare_costs(
    kafka: Kafka, feed: Feed, turns: Callable[[list[str]], list[str]]
) -> Iterator[tuple[str, dict[str, float]]]:
    rows = list(rows_of(feed))
    forest = load("shipped:forest")
    features = np.array([[row[name] for name in forest.schema.features] for row in rows])
    frauds = [rows[number] for number in np.flatnonzero(forest.alerts(forest.score(features)))]
    with ExitStack() as stack:
        plain, ordinary, stormy = (_filled(kafka, some, stack) for some in (rows, rows, frauds))
        for name in turns(list(_CHANGES)):
            change = _CHANGES[name]
            cluster = stormy if change.is_on_frauds else ordinary
            (changed_us, _), (plain_us, _) = drain_side_by_side(
                Backlog(cluster, ROWS, f"{change.to} {change.adds}".split()),
                Backlog(plain, ROWS, change.to.split()),
            )
            if _SHADOW in change.adds:
                changed_us -= _engine_us(load(_SHADOW), features[:LARGEST_BATCH])
            yield name, {"times_plain": changed_us / plain_us, "cpu_us": changed_us}


def _filled(kafka: Kafka, rows: list[Row], stack: ExitStack) -> Cluster:
    cluster = stack.enter_context(scratch_topics(kafka, "costs", ROWS * RECORD_BYTES))
    ids = [f"0123456789ab-{number}" for number in range(ROWS)]
    pairs = zip(ids, islice(cycle(rows), ROWS), strict=True)
    send_plainly(cluster, ids, (orjson.dumps(row | {"id": id_}) for id_, row in pairs))
    return cluster


def _engine_us(model: Model, batch: Floats) -> float:
    times_s = timeit.repeat(lambda: model.score(batch), number=1, repeat=50)
    return 1e6 * min(times_s) / len(batch)
