"""Looks at Kafka about once a second, keeps the index up to date, and makes the page's state."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from confluent_kafka import KafkaException

from fraudcore.contract.labels import LABELS_KEPT_S
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudstream.dashboard.dead_letters import DeadLetters
from fraudstream.dashboard.follower import Follower
from fraudstream.dashboard.index.comparisons import compare_models
from fraudstream.dashboard.index.outcomes import (
    Cutoffs,
    count_outcomes,
    find_cutoffs,
    recent_latency,
)
from fraudstream.dashboard.offsets import Positions, behind, read_positions
from fraudstream.dashboard.workers import GroupActivity

log = logging.getLogger(__name__)

TICK_S = 1.0
# Counting a long window takes a while, and may have only this share of the time.
_SHARE_FOR_COUNTING = 0.1
_FAR_BEHIND = 1000


@dataclass(frozen=True)
class Scope:
    """What the page reports on."""

    group: str
    window_s: float
    label_delay_s: float | None


class Monitor:
    """One thread ticks. Its public attributes are replaced whole, so any thread may read them."""

    def __init__(self, cluster: Cluster, database: Connection, scope: Scope) -> None:
        self.state: dict[str, Any] | None = None
        self.limits = Cutoffs()
        self.is_caught_up = False
        self.has_feed_ended = False
        """Set it once nothing more will be sent or scored. Nothing is pending after that."""
        self._cluster = cluster
        self._database = database
        self._scope = scope
        self._topics = cluster.kafka.topics
        cluster.describe(self._topics.transactions)  # This raises if an ACL is missing.
        self._indexed = _readable_topics(cluster)
        kept_s = max(LABELS_KEPT_S, scope.window_s + (scope.label_delay_s or 0))
        self._follower = Follower(cluster, database, self._indexed, kept_s)
        self._workers = GroupActivity(cluster, scope.group)
        self._dead_letters = DeadLetters(cluster, since=time.time() - scope.window_s)
        self._positions = Positions({}, [], {})
        self._read_at = 0.0
        self._settled_at = -math.inf
        self._settling = self._settle()
        self._figures: dict[str, Any] = {}
        self._count_at = 0.0

    def close(self) -> None:
        self._follower.close()
        self._dead_letters.close()

    def tick(self) -> None:
        # The page learns of broker trouble from `read_at`, which then stands still.
        with suppress(KafkaException):
            until = time.monotonic() + TICK_S
            has_feed_ended = self.has_feed_ended
            self._look()
            logs = self._positions.logs
            ends = {topic: logs[topic].readable_ends for topic in self._indexed if topic in logs}
            self._follower.read(ends, until)
            unread = sum(self._follower.unread(topic, ends[topic]) for topic in ends)
            self.is_caught_up = not unread or (self.is_caught_up and unread < _FAR_BEHIND)
            next(self._settling)
            if is_finished := has_feed_ended and not unread:
                self._settled_at = math.inf
            if is_finished or time.monotonic() >= self._count_at:
                self._count()
            self.state = {
                "broker": self._cluster.kafka.broker,
                "group": self._scope.group,
                "read_at": self._read_at,
                "is_finished": is_finished,
                "unindexed": 0 if self.is_caught_up else unread,
                "workers": self._workers.describe(),
                "dead_letters": self._dead_letters.read(self._positions),
                **self._figures,
            }

    def _look(self) -> None:
        started = time.time()
        outputs = [*self._indexed, self._topics.dead_letters]
        self._positions = read_positions(self._cluster, self._scope.group, outputs)
        self._read_at = started
        if self._follower.follow(self._positions.logs):
            self._start_afresh()
        self._workers.note(self._positions)

    def _start_afresh(self) -> None:
        self.is_caught_up = False
        self._settled_at = -math.inf
        self._settling = self._settle()
        self._count_at = 0.0
        self._cluster.ensure_labels_topic()
        dead_letters = DeadLetters(self._cluster, since=time.time() - self._scope.window_s)
        self._dead_letters.close()
        self._dead_letters = dead_letters

    def _settle(self) -> Iterator[None]:
        """Proves, a step a tick, that all that was sent by some moment has been accounted for."""
        while True:
            moment = self._read_at
            sent = self._positions
            while self._left(sent, self._topics.transactions):
                yield
            marks = self._positions
            while any(self._left(marks, topic) for topic in self._indexed):
                yield
            self._settled_at = moment
            yield

    def _left(self, marks: Positions, topic: str) -> int:
        """The ends are lower now than the marks if the topic has been made again."""
        ends = self._positions.ends(topic)
        ends = {number: min(end, ends.get(number, 0)) for number, end in marks.ends(topic).items()}
        if topic == self._topics.transactions:
            return behind(self._positions.committed, ends)
        return self._follower.unread(topic, ends)

    def _count(self) -> None:
        started = time.monotonic()
        trained = [
            model.last_training_time
            for role, model in self._workers.models
            if role == "live" and isinstance(model.last_training_time, int | float)
        ]
        since = self._read_at - self._scope.window_s
        database = self._database
        self.limits = find_cutoffs(database, self._settled_at, self._scope.label_delay_s, trained)
        self._figures = {
            "outcomes": count_outcomes(database, self.limits, since),
            "comparisons": compare_models(database, self.limits, since),
            "latency_s": recent_latency(database, since),
        }
        self._count_at = started + (time.monotonic() - started) / _SHARE_FOR_COUNTING


def _readable_topics(cluster: Cluster) -> list[str]:
    """A team that has no rules may have no ACL for suppressed alerts."""
    topics = cluster.kafka.topics
    readable = []
    for topic in topics.of_cases:
        try:
            cluster.require("Read", topic)
            readable.append(topic)
        except SetupError as error:
            if topic != topics.suppressed_alerts:
                raise
            log.warning("Suppressed alerts are left out. %s", error)
    return readable
