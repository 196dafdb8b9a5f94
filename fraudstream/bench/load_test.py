"""Runs load tests: starts the workers, and has producer/ generate and measure."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream import children
from fraudstream.scratch import scratch_topics
from models.bundle import load
from producer.feed import Feed
from producer.load import drain
from producer.load.latency import Latency, measure_latency

log = logging.getLogger(__name__)

RECORD_BYTES = 1000
"""This is more than a Kaggle transaction takes on a broker's disk."""
_FEWEST_ALERTS_TO_TIME = 100
_WARM_UP_MODEL = "shipped:forest"
_WARM_UP_PER_S = 10_000
_WARM_UP_S = 25


@dataclass
class Results:
    drains: dict[str, drain.Drain] = field(default_factory=dict)
    rates: list[Latency] = field(default_factory=list)
    highest_per_s: float | None = None

    @property
    def missing(self) -> int:
        """Counts the transactions that got no score, over all runs."""
        in_drains = sum(run.delivery.missing for run in self.drains.values())
        at_rates = sum(run.delivery.missing for run in self.rates)
        return in_drains + at_rates

    def meet_target(self, max_p99_ms: float) -> bool:
        """A search must have found a rate. Rates that the user chose must all hold."""
        if self.highest_per_s is not None:
            return True
        return all(run.meets_target(max_p99_ms) for run in self.rates)


@dataclass(frozen=True)
class LoadTest:
    cluster: Cluster
    feed: Feed
    worker_count: int
    worker_arguments: list[str]

    def drains(self, at_least: int) -> dict[str, drain.Drain]:
        """Drains one backlog twice. The difference between the runs is what scores cost."""
        topics = self.cluster.kafka.topics
        log.info("Filling a backlog of %s.", f"{at_least:,}")
        ids = drain.fill_backlog(self.cluster, self.feed, at_least)
        runs = {"with scores": self._drain(topics.scores, ids, len(ids), "--publish-scores")}
        alerted = alerted_ids(self.cluster)
        if len(alerted) >= _FEWEST_ALERTS_TO_TIME:
            runs["alerts only"] = self._drain(topics.alerts, alerted, len(ids))
        else:
            log.info("There are too few alerts to time a run without scores.")
        return runs

    @contextmanager
    def at_rates(self, warm_up_s: float, duration_s: float) -> Iterator[Callable[[float], Latency]]:
        """Yields a function that offers a rate to running workers."""
        group = self.cluster.kafka.topics.workers_group
        with self._workers(group, "--publish-scores", "--start", "latest") as workers:
            workers.wait_until_reading(self.cluster, group)

            def offer(rate: float) -> Latency:
                log.info("Offering %s a second.", f"{rate:,.0f}")
                return measure_latency(
                    self.cluster,
                    self.feed,
                    rate,
                    warm_up_s=warm_up_s,
                    duration_s=duration_s,
                    check=workers.check,
                )

            yield offer

    def _drain(
        self, topic: str, expected: Collection[bytes], backlog: int, *arguments: str
    ) -> drain.Drain:
        log.info("Draining it, with an audit of %s.", topic)
        group = f"{topic}-drain"
        with Reader(self.cluster, topic, Start(last=0), fixed=True) as outputs:
            with self._workers(group, *arguments) as workers:
                usage = drain.sample_usage(
                    self.cluster, group, workers.pids, backlog, workers.check
                )
            return drain.audit(outputs, expected, backlog, usage)

    def _workers(self, group: str, *arguments: str) -> children.Workers:
        all_arguments = [*self.worker_arguments, "--group", group, *arguments]
        return children.Workers(self.cluster.kafka, self.worker_count, all_arguments)


def warm_broker_up(kafka: Kafka) -> None:
    """A new broker is slow until Java has compiled its busy code, which would count as latency."""
    log.info("Warming it up for %d s.", _WARM_UP_S)
    with Feed(None, load(_WARM_UP_MODEL)) as feed, scratch_topics(kafka, "warm-up") as cluster:
        test = LoadTest(cluster, feed, 1, ["--model", _WARM_UP_MODEL])
        with test.at_rates(warm_up_s=0, duration_s=_WARM_UP_S) as offer:
            offer(_WARM_UP_PER_S)


def alerted_ids(cluster: Cluster) -> set[bytes]:
    """Returns the id of every transaction on the alerts topic."""
    ids: set[bytes] = set()
    with Reader(cluster, cluster.kafka.topics.alerts, Start()) as reader:
        for alerts in reader.backlog():
            ids.update(alert.key() or b"" for alert in alerts)
    return ids
