"""Compares the CPU time of workers that differ in one thing.

Two runs differ by more than most such changes do. So the workers run at once, on one core, where
they meet the same noise. One that is far slower runs alone at the end, so its figure is less exact.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from operator import call

from confluent_kafka import Producer

from benchmarks.commands import new_group, our_worker
from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from producer.load.drain import audit, sample_usage


@dataclass(frozen=True)
class Backlog:
    """No other worker may be writing to its cluster's alerts."""

    cluster: Cluster
    size: int
    options: list[str]


def send_plainly(cluster: Cluster, ids: Iterable[str], values: Iterable[bytes]) -> None:
    settings = {"bootstrap.servers": cluster.kafka.broker, "queue.buffering.max.messages": 0}
    producer = Producer(settings | {"enable.idempotence": True})
    for id_, value in zip(ids, values, strict=True):
        producer.produce(cluster.kafka.topics.transactions, value, id_)
    producer.flush()


def drain_side_by_side(*backlogs: Backlog) -> list[tuple[float, int]]:
    """Gives each worker's CPU time for a record, and its count of alerts."""
    with ExitStack() as stack, ThreadPoolExecutor(len(backlogs)) as threads:
        drains = [_start_drain(one, stack) for one in backlogs]
        return list(threads.map(call, drains))


def _start_drain(backlog: Backlog, stack: ExitStack) -> Callable[[], tuple[float, int]]:
    """Returns a function that waits, and gives the CPU time of a record and the count of alerts."""
    cluster = backlog.cluster
    group = new_group(cluster)
    alerts = Reader(cluster, cluster.kafka.topics.alerts, Start(last=0), fixed=True)
    stack.enter_context(alerts)
    pid = stack.enter_context(our_worker(cluster, group, backlog.options))
    os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])

    def finish() -> tuple[float, int]:
        usage = sample_usage(cluster, group, [pid], backlog.size, lambda: None)
        # Ids differ from backlog to backlog. With none expected, every alert counts as a duplicate.
        drain = audit(alerts, set(), backlog.size, usage)
        if drain.delivery.missing:
            raise RunError(f"A worker did not finish: {drain.delivery}")
        return drain.cpu_us, drain.delivery.duplicated

    return finish
