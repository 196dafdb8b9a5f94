"""Offers a fixed rate, and times each result from the moment its transaction was due.

Timing from the moment of sending would hide every stall that also holds the sender up
(coordinated omission). One thread sends and listens, so both read one clock.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from producer.feed import Feed
from producer.load.delivery_counts import STALL_TIMEOUT_S, DeliveryCounts
from producer.load.histogram import Durations
from producer.pacing import Rate
from producer.replay import Replay


@dataclass(frozen=True)
class Latency:
    asked_per_s: float
    offered_per_s: float
    achieved_per_s: float
    latency_ms: dict[str, float]
    slip_ms: dict[str, float]
    """The slip is how late the generator itself sent a transaction."""
    final_backlog: int
    delivery: DeliveryCounts

    @property
    def kept_rate(self) -> bool:
        return self.offered_per_s >= 0.98 * self.asked_per_s

    @property
    def generator_limited(self) -> bool:
        """Says whether the sending side, and not the worker, explains the result."""
        if not self.kept_rate:
            return True
        slip_ms = self.slip_ms["p99"]
        return slip_ms > 5 and slip_ms > self.latency_ms["p99"] / 2

    def meets_target(self, max_p99_ms: float) -> bool:
        if not self.kept_rate or self.delivery.missing:
            return False
        return self.latency_ms["p99"] <= max_p99_ms


class _LatencyRecorder:
    """Matches scores to their transactions. It times only those due after the warm-up."""

    def __init__(self, scores: Reader, warm_up_end: float) -> None:
        self.unscored: dict[bytes | None, float] = {}
        """This maps the id of each transaction without a score to the moment it was due."""
        self.received = 0
        self.latencies = Durations()
        self.slips = Durations()
        self._scores = scores
        self._warm_up_end = warm_up_end

    def note_sent(self, ids: list[bytes], due_times: list[float]) -> None:
        self.unscored.update(zip(ids, due_times, strict=True))
        self.slips.add(self._seconds_since(due_times))

    def read_scores(self, wait_s: float) -> None:
        scores = self._scores.read(wait_s)
        self.received += len(scores)
        # A repeated score gets the time 0, which is before the warm-up's end, so it is not timed.
        due_times = [self.unscored.pop(score.key(), 0) for score in scores]
        self.latencies.add(self._seconds_since(due_times))

    def read_scores_for(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left_s := deadline - time.monotonic()) > 0:
            # The client would round a wait of less than a millisecond down to none.
            self.read_scores(max(left_s, 0.001))

    def read_remaining_scores(self, check: Callable[[], None]) -> None:
        """Waits until every transaction has a score or none comes, then reads any repeats."""
        deadline = time.monotonic() + STALL_TIMEOUT_S
        while self.unscored and time.monotonic() < deadline:
            check()
            received_before = self.received
            self.read_scores(0.1)
            if self.received > received_before:
                deadline = time.monotonic() + STALL_TIMEOUT_S
        self._scores.mark_end()
        while not self._scores.caught_up:
            self.read_scores(0.1)

    def _seconds_since(self, moments: list[float]) -> list[float]:
        now = time.monotonic()
        return [now - moment for moment in moments if moment >= self._warm_up_end]


def measure_latency(
    cluster: Cluster,
    feed: Feed,
    rate: float,
    *,
    warm_up_s: float,
    duration_s: float,
    check: Callable[[], None],
) -> Latency:
    """Workers must be publishing scores. `check` raises if one of them has died."""
    # The run id makes ids differ from run to run, even a file's own.
    replay = Replay(cluster, feed, secrets.token_hex(6))
    with Reader(cluster, cluster.kafka.topics.scores, Start(last=0), fixed=True) as scores:
        started = time.monotonic()
        warm_up_end = started + warm_up_s
        recorder = _LatencyRecorder(scores, warm_up_end)
        sent_in_warm_up = 0
        received_in_warm_up = 0
        steps = replay.steps(Rate(rate), loop=True, started=started, wait=recorder.read_scores_for)
        for ids in steps:
            if ids:
                row_numbers = np.arange(replay.sent - len(ids), replay.sent)
                due_times = started + row_numbers / rate
                recorder.note_sent(ids, due_times.tolist())
                recorder.read_scores(0)
            measured_s = time.monotonic() - warm_up_end
            if measured_s < 0:
                sent_in_warm_up = replay.sent
                received_in_warm_up = recorder.received
            elif measured_s >= duration_s:
                break
        final_backlog = len(recorder.unscored)
        achieved_per_s = (recorder.received - received_in_warm_up) / measured_s
        recorder.read_remaining_scores(check)
    replay.confirm()
    missing = len(recorder.unscored)
    scored = replay.sent - missing
    return Latency(
        asked_per_s=rate,
        offered_per_s=(replay.sent - sent_in_warm_up) / measured_s,
        achieved_per_s=achieved_per_s,
        latency_ms=recorder.latencies.summary_ms(),
        slip_ms=recorder.slips.summary_ms(),
        final_backlog=final_backlog,
        delivery=DeliveryCounts(
            sent=replay.sent, scored=scored, missing=missing, duplicated=recorder.received - scored
        ),
    )


def find_highest_rate(
    holds: Callable[[float], bool], first: float = 5000, lowest: float = 100
) -> float | None:
    """Returns the highest rate that `holds`, to within a tenth, or None if `lowest` does not."""
    highest_held = None
    lowest_failed = None
    rate = first
    while rate >= lowest:
        if holds(rate):
            highest_held = rate
        else:
            lowest_failed = rate

        if highest_held is None:
            rate //= 2
        elif lowest_failed is None:
            rate *= 2
        elif lowest_failed <= 1.1 * highest_held:
            break
        else:
            geometric_mean = (highest_held * lowest_failed) ** 0.5
            rate = round(geometric_mean)
    return highest_held
