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
from producer.load.delivery_counts import PATIENCE_S, DeliveryCounts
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
    """How late the generator itself sent."""
    final_backlog: int
    accounts: DeliveryCounts

    @property
    def kept_rate(self) -> bool:
        return self.offered_per_s >= 0.98 * self.asked_per_s

    @property
    def generator_limited(self) -> bool:
        """Whether the sending side, and not the worker, accounts for the result."""
        slip = self.slip_ms["p99"]
        return not self.kept_rate or (slip > 5 and slip > self.latency_ms["p99"] / 2)

    def holds(self, max_p99_ms: float) -> bool:
        return self.kept_rate and not self.accounts.missing and self.latency_ms["p99"] <= max_p99_ms


class _Stopwatch:
    def __init__(self, scores: Reader, counts_from: float) -> None:
        self.due: dict[bytes | None, float] = {}
        self.received = 0
        self.latencies, self.slips = Durations(), Durations()
        self._scores, self._counts_from = scores, counts_from

    def start(self, ids: list[bytes], due: list[float]) -> None:
        self.due.update(zip(ids, due, strict=True))
        self.slips.add(self._since(due))

    def listen(self, wait_s: float) -> None:
        results = self._scores.read(wait_s)
        self.received += len(results)
        self.latencies.add(self._since([self.due.pop(result.key(), 0) for result in results]))

    def listen_for(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.listen(max(left, 0.001))  # the client rounds less than a millisecond down to none

    def hear_the_rest(self, check: Callable[[], None]) -> None:
        give_up_at = time.monotonic() + PATIENCE_S
        while self.due and time.monotonic() < give_up_at:
            check()
            before = self.received
            self.listen(0.1)
            if self.received > before:
                give_up_at = time.monotonic() + PATIENCE_S
        self._scores.mark_end()
        while not self._scores.caught_up:
            self.listen(0.1)

    def _since(self, moments: list[float]) -> list[float]:
        now = time.monotonic()
        return [now - moment for moment in moments if moment >= self._counts_from]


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
    # Ids differ from run to run, even a file's own. Sticky, because librdkafka makes a request for
    # each partition, and a small broker's queue of them would be most of what was measured.
    replay = Replay(cluster, secrets.token_hex(6), sticky=True)
    with Reader(cluster, cluster.kafka.topics.scores, Start(last=0), fixed=True) as scores:
        started = time.monotonic()
        counts_from = started + warm_up_s
        watch = _Stopwatch(scores, counts_from)
        sent_warm = received_warm = 0
        for ids in replay.steps(
            feed, Rate(rate), loop=True, started=started, wait=watch.listen_for
        ):
            if ids:
                numbers = np.arange(replay.sent - len(ids), replay.sent)
                watch.start(ids, (started + numbers / rate).tolist())
                watch.listen(0)
            if (counted_s := time.monotonic() - counts_from) < 0:
                sent_warm, received_warm = replay.sent, watch.received
            elif counted_s >= duration_s:
                break
        backlog, achieved = len(watch.due), (watch.received - received_warm) / counted_s
        watch.hear_the_rest(check)
    replay.confirm()
    scored = replay.sent - len(watch.due)
    return Latency(
        asked_per_s=rate,
        offered_per_s=(replay.sent - sent_warm) / counted_s,
        achieved_per_s=achieved,
        latency_ms=watch.latencies.summary_ms(),
        slip_ms=watch.slips.summary_ms(),
        final_backlog=backlog,
        accounts=DeliveryCounts(replay.sent, scored, len(watch.due), watch.received - scored),
    )


def search(
    holds: Callable[[float], bool], first: float = 5000, lowest: float = 100
) -> float | None:
    """The highest rate for which `holds`, to within a tenth. None if not even `lowest` does."""
    held, failed, rate = None, None, first
    while rate >= lowest:
        if holds(rate):
            held = rate
        else:
            failed = rate
        if held and failed:
            if failed <= 1.1 * held:
                break
            rate = round((held * failed) ** 0.5)
        else:
            rate = rate * 2 if held else rate // 2
    return held
