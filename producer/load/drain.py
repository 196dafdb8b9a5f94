"""Times workers on a backlog, from their first output to their last, and audits them after.

Nothing reads the outputs during the run, so the workers do not share a core with their audit.
"""

import math
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import psutil

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader
from producer.feed import Feed
from producer.load.delivery_counts import PATIENCE_S, DeliveryCounts
from producer.pacing import Rate
from producer.replay import Replay

_SAMPLE_EVERY_S = 0.02
_SAMPLES_PER_LOOK = 10


@dataclass(frozen=True)
class Drain:
    per_s: float
    cpu_us: float
    """Per transaction: user and system time, of all threads of all workers."""
    peak_mb: float
    """Of the largest worker."""
    accounts: DeliveryCounts


@dataclass(frozen=True)
class Usage:
    times: list[float]
    cpu_s: list[float]
    peak_bytes: int
    committed: int


def fill(cluster: Cluster, feed: Feed, at_least: int) -> set[bytes]:
    """Puts a backlog on the topic, and returns its ids."""
    replay, sent = Replay(cluster, secrets.token_hex(6)), set()
    for ids in replay.steps(feed, Rate(math.inf), loop=True):
        sent.update(ids)
        if len(sent) >= at_least:
            break
    replay.confirm()
    return sent


def watch(
    cluster: Cluster, group: str, pids: Sequence[int], backlog: int, check: Callable[[], None]
) -> Usage:
    """Samples the processes until `group` has committed the backlog, or stops making progress."""
    processes = [psutil.Process(pid) for pid in pids]
    times, cpu_s, peak_bytes = [], [], 0
    committed, give_up_at = 0, time.monotonic() + 2 * PATIENCE_S  # they have to start, too
    while committed < backlog and time.monotonic() < give_up_at:
        for _ in range(_SAMPLES_PER_LOOK):
            time.sleep(_SAMPLE_EVERY_S)
            check()
            times.append(time.time())
            cpu_s.append(sum(sum(process.cpu_times()[:2]) for process in processes))
            peak_bytes = max(peak_bytes, *(process.memory_info().rss for process in processes))
        if (now := sum(cluster.committed(group).values())) > committed:
            committed, give_up_at = now, time.monotonic() + PATIENCE_S
    return Usage(times, cpu_s, peak_bytes, committed)


def audit(outputs: Reader, expected: Collection[bytes], backlog: int, usage: Usage) -> Drain:
    """`outputs` was opened before the workers started, and should hold each `expected` key once."""
    outputs.mark_end()
    unseen: set[bytes | None] = set(expected)
    received, first_ms, last_ms = 0, math.inf, -math.inf
    for records in filter(None, outputs.backlog()):
        received += len(records)
        unseen.difference_update(record.key() for record in records)
        stamps = [record.timestamp()[1] for record in records]
        first_ms, last_ms = min(first_ms, *stamps), max(last_ms, *stamps)
    span = (
        (first_ms / 1000, (last_ms + 1) / 1000) if received else (usage.times[0], usage.times[-1])
    )
    cpu_s = np.ptp(np.interp(span, usage.times, usage.cpu_s))
    missing = max(len(unseen), backlog - usage.committed)
    scored = backlog - missing
    return Drain(
        per_s=scored / (span[1] - span[0]),
        cpu_us=1e6 * float(cpu_s) / max(scored, 1),
        peak_mb=usage.peak_bytes / 1e6,
        accounts=DeliveryCounts(backlog, scored, missing, received - (len(expected) - len(unseen))),
    )
