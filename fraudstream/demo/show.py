"""The demo: a worker, a replay and a subscriber, with every transaction accounted for."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import orjson

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.children import Workers
from fraudstream.cli.alert_table import parse_alerts, print_alert
from fraudstream.demo.embedded import MOST_UNSCORED
from producer.replay import Replay

_PATIENCE_S = 30


@dataclass
class Tally:
    sent: int = 0
    unscored: set[bytes | None] = field(default_factory=set)
    alerted: set[str] = field(default_factory=set)
    frauds: set[str] = field(default_factory=set)

    def summary(self, *, labelled: bool) -> dict[str, int]:
        figures = {
            "sent": self.sent,
            "scored": self.sent - len(self.unscored),
            "alerts": len(self.alerted),
        }
        outcomes = {
            "frauds caught": len(self.frauds & self.alerted),
            "frauds missed": len(self.frauds - self.alerted),
            "false alerts": len(self.alerted - self.frauds),
        }
        return figures | outcomes if labelled else figures


class Show:
    """Prints alerts as they come. It counts from the topics, as any subscriber could."""

    def __init__(self, cluster: Cluster, worker: Workers, stack: ExitStack) -> None:
        self.tally = Tally()
        self._worker = worker
        topics = cluster.kafka.topics
        self._scores, self._alerts, self._labels = (
            stack.enter_context(Reader(cluster, topic, Start()))
            for topic in (topics.scores, topics.alerts, topics.labels)
        )

    def play(self, steps: Iterator[list[bytes]]) -> None:
        for ids in steps:
            self.tally.unscored.update(ids)
            self._listen(wait_s=0)
            if not self._wait_until_unscored(MOST_UNSCORED):
                return

    def finish(self, replay: Replay) -> None:
        replay.confirm()
        self._wait_until_unscored(0)
        self.tally.sent = replay.sent

    def read_the_rest(self) -> None:
        """Call it once the worker has stopped, so that its last alerts are on the topic."""
        for reader in (self._alerts, self._labels):
            reader.mark_end()
        while not (self._alerts.caught_up and self._labels.caught_up):
            self._read_outcomes(wait_s=0.05)

    def _wait_until_unscored(self, most: int) -> bool:
        deadline = time.monotonic() + _PATIENCE_S
        while len(self.tally.unscored) > most and time.monotonic() < deadline:
            self._listen(wait_s=0.05)
        return len(self.tally.unscored) <= most

    def _listen(self, wait_s: float) -> None:
        self._worker.check()
        self.tally.unscored.difference_update(score.key() for score in self._scores.read(wait_s))
        self._read_outcomes(wait_s=0)

    def _read_outcomes(self, wait_s: float) -> None:
        for label in self._labels.read(wait_s):
            self.tally.frauds.add(orjson.loads(label.value() or b"")["transaction_id"])
        for received in parse_alerts(self._alerts.read(wait_s)):
            alert = received.alert
            if alert.transaction_id not in self.tally.alerted:
                self.tally.alerted.add(alert.transaction_id)
                print_alert(alert)
