"""Shows the demo's alerts, and counts what became of every transaction."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from fraudcore.contract.messages import FOR_HISTORY, Label
from fraudcore.contract.reading import parse_alerts, read_label
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudstream.children import Workers
from fraudstream.cli.alert_table import print_alert
from fraudstream.demo.embedded import MOST_UNSCORED
from producer.replay import Replay

_SCORING_TIMEOUT_S = 30
_MOST_UNREAD_WARM_UPS = 4 * MOST_UNSCORED


@dataclass
class Outcomes:
    sent: int = 0
    unscored: set[bytes | None] = field(default_factory=set)
    alerted: set[str] = field(default_factory=set)
    by_rules_alone: set[str] = field(default_factory=set)
    suppressed: set[bytes | None] = field(default_factory=set)
    in_the_feed: set[str] = field(default_factory=set)
    by_verdict: set[str] = field(default_factory=set)
    """These two hold frauds. No verdict can make one of the feed's own genuine."""

    @property
    def frauds(self) -> set[str]:
        return self.in_the_feed | self.by_verdict

    def note_label(self, label: Label) -> None:
        frauds = self.by_verdict if label.is_review else self.in_the_feed
        if label.fraud:
            frauds.add(label.transaction_id)
        else:
            frauds.discard(label.transaction_id)

    def summary(self, *, labelled: bool, has_rules: bool) -> dict[str, int]:
        figures = {
            "sent": self.sent,
            "scored": self.sent - len(self.unscored),
            "alerts": len(self.alerted),
        }
        if has_rules:
            figures["by rules alone"] = len(self.by_rules_alone)
            figures["suppressed"] = len(self.suppressed)
        if labelled:
            figures["frauds caught"] = len(self.frauds & self.alerted)
            figures["frauds missed"] = len(self.frauds - self.alerted)
            figures["false alerts"] = len(self.alerted - self.frauds)
        return figures


class DemoSubscriber:
    """Prints alerts as they come. It counts from the topics, as any subscriber could."""

    def __init__(self, cluster: Cluster, worker: Workers, stack: ExitStack) -> None:
        self.outcomes = Outcomes()
        self._worker = worker
        self._cluster = cluster
        self._warm_ups_read = 0
        topics = cluster.kafka.topics
        self._scores = stack.enter_context(Reader(cluster, topics.scores, Start()))
        self._alerts = stack.enter_context(Reader(cluster, topics.alerts, Start()))
        self._suppressed = stack.enter_context(Reader(cluster, topics.suppressed_alerts, Start()))
        self._labels = stack.enter_context(Reader(cluster, topics.labels, Start()))

    def follow(self, replay: Replay, steps: Iterator[list[bytes]]) -> None:
        """Runs a replay's steps, and holds them back whenever the worker falls behind."""
        for ids in steps:
            if replay.warm_ups_sent > self._warm_ups_read + _MOST_UNREAD_WARM_UPS:
                self._wait_until_read(replay)
            self.outcomes.unscored.update(ids)
            self._read_topics(wait_s=0)
            if not self._wait_for_scores(MOST_UNSCORED):
                return

    def wait_for_last_scores(self, replay: Replay) -> None:
        replay.confirm()
        self._wait_for_scores(most_unscored=0)
        self.outcomes.sent = replay.sent

    def read_last_alerts(self) -> None:
        """Call it once the worker has stopped, so that its last alerts are on the topic."""
        readers = (self._alerts, self._suppressed, self._labels)
        for reader in readers:
            reader.mark_end()
        while not all(reader.caught_up for reader in readers):
            self._read_labels_and_alerts(wait_s=0.05)

    def _wait_until_read(self, replay: Replay) -> None:
        """Rows that only warm history up get no scores, so the worker's commits have to tell."""
        topics = self._cluster.kafka.topics
        sent = replay.sent + replay.warm_ups_sent
        deadline = time.monotonic() + _SCORING_TIMEOUT_S
        while time.monotonic() < deadline:
            if self._cluster.count_committed(topics.workers_group, topics.transactions) >= sent:
                break
            self._read_topics(wait_s=0.05)
        self._warm_ups_read = replay.warm_ups_sent

    def _wait_for_scores(self, most_unscored: int) -> bool:
        """Returns False if more than `most_unscored` are still unscored after the timeout."""
        deadline = time.monotonic() + _SCORING_TIMEOUT_S
        while len(self.outcomes.unscored) > most_unscored and time.monotonic() < deadline:
            self._read_topics(wait_s=0.05)
        return len(self.outcomes.unscored) <= most_unscored

    def _read_topics(self, wait_s: float) -> None:
        self._worker.check()
        scores = self._scores.read(wait_s)
        self.outcomes.unscored.difference_update(score.key() for score in scores)
        self._read_labels_and_alerts(wait_s=0)

    def _read_labels_and_alerts(self, wait_s: float) -> None:
        for record in self._labels.read(wait_s):
            if (label := read_label(record.value())) and label.source != FOR_HISTORY:
                self.outcomes.note_label(label)
        self.outcomes.suppressed.update(record.key() for record in self._suppressed.read(wait_s))
        for received in parse_alerts(self._alerts.read(wait_s)):
            alert = received.alert
            if alert.transaction_id not in self.outcomes.alerted:
                self.outcomes.alerted.add(alert.transaction_id)
                if alert.is_below_threshold:
                    self.outcomes.by_rules_alone.add(alert.transaction_id)
                print_alert(alert)
