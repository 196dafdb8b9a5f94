"""Reads alerts and labels into the index, from where it left off."""

import logging
import time
from sqlite3 import Connection

from fraudcore.contract.messages import FOR_HISTORY, Origin, Record
from fraudcore.contract.reading import parse_alerts, read_label, when_known
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.identity import TopicIdentity
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.reader import Reader, Start
from fraudstream.dashboard.index import adding
from fraudstream.dashboard.index.database import empty, fact, set_fact, writing
from fraudstream.dashboard.offsets import Log, behind

log = logging.getLogger(__name__)

_RECORDS_AT_ONCE = 2000
_WAIT_S = 0.02


class Follower:
    """A batch and the position after it are saved together, so that none is read twice."""

    def __init__(
        self, cluster: Cluster, database: Connection, topics: list[str], kept_s: float
    ) -> None:
        self._kept_s = kept_s
        self._cluster = cluster
        self._database = database
        self._topics = topics
        self._readers: dict[str, Reader] = {}
        named = cluster.kafka.topics
        self._kinds = {
            named.alerts: "live",
            named.shadow_alerts: "shadow",
            named.suppressed_alerts: "suppressed",
        }

    def close(self) -> None:
        while self._readers:
            self._readers.popitem()[1].close()

    def follow(self, logs: dict[str, Log]) -> bool:
        """Takes up new topics and partitions. Returns whether the index had to be emptied."""
        logs = {topic: logs[topic] for topic in self._topics if topic in logs}
        if is_outdated := self._is_of_other_logs(logs):
            log.warning("The topics are not those that were indexed, so the index starts afresh.")
            self.close()
            with writing(self._database):
                empty(self._database)
        for topic, its_log in logs.items():
            reader = self._readers.get(topic)
            if reader is None or len(reader.positions) < len(its_log.spans):
                self._open(topic, its_log)
        return is_outdated

    def read(self, ends: dict[str, Offsets], until: float) -> None:
        """Reads up to the `ends`, or until that moment of the monotonic clock."""
        with writing(self._database):
            adding.forget_before(self._database, time.time() - self._kept_s)
        while topics := [topic for topic in self._readers if self.unread(topic, ends[topic])]:
            for topic in topics:
                self._add(topic, self._readers[topic].read(_WAIT_S, _RECORDS_AT_ONCE))
            if time.monotonic() > until:
                return

    def unread(self, topic: str, ends: Offsets) -> int:
        return behind(self._readers[topic].positions if topic in self._readers else {}, ends)

    def _is_of_other_logs(self, logs: dict[str, Log]) -> bool:
        indexed = dict(self._database.execute("SELECT name, topic_id FROM topics").fetchall())
        cluster_id = fact(self._database, "cluster_id")
        for topic, topic_id in indexed.items():
            if topic not in logs or logs[topic].identity.cluster_id != cluster_id:
                return True
            if logs[topic].identity.differs_from(TopicIdentity(cluster_id, topic, topic_id)):
                return True
            # Some brokers give topics no ids. One that has shrunk has been made again.
            if behind(logs[topic].ends, ends=self._saved_positions(topic)):
                return True
        return False

    def _open(self, topic: str, its_log: Log) -> None:
        if earlier := self._readers.pop(topic, None):
            earlier.close()
        saved = self._saved_positions(topic)
        with writing(self._database):
            identity = its_log.identity
            self._database.execute("REPLACE INTO topics VALUES (?, ?)", (topic, identity.topic_id))
            set_fact(self._database, "cluster_id", identity.cluster_id)
            firsts = {partition: span.first for partition, span in its_log.spans.items()}
            if self._kinds.get(topic) == "live" and behind(saved, ends=firsts):
                set_fact(self._database, "lacks_old_alerts", True)
        self._readers[topic] = Reader(self._cluster, topic, Start(offsets=saved), fixed=True)

    def _saved_positions(self, topic: str) -> Offsets:
        query = "SELECT partition, next FROM positions WHERE topic = ?"
        return dict(self._database.execute(query, [topic]).fetchall())

    def _add(self, topic: str, records: list[Record]) -> None:
        if not records:
            return
        positions = self._readers[topic].positions.items()
        with writing(self._database):
            if kind := self._kinds.get(topic):
                alerts = [(one.alert, one.record.timestamp()[1]) for one in parse_alerts(records)]
                adding.add_alerts(self._database, kind, alerts)
            else:
                adding.add_labels(self._database, _labels_in(records))
            self._database.executemany(
                "REPLACE INTO positions VALUES (?, ?, ?)",
                [(topic, partition, position) for partition, position in positions],
            )


def _labels_in(records: list[Record]) -> list[adding.NewLabel]:
    """Those of transactions that were only loaded for history have no outcome."""
    labels = []
    for record in records:
        if (label := read_label(record.value())) and label.source != FOR_HISTORY:
            sent_ms = Origin.of(record).timestamp
            known_at = when_known(label, record)
            labels.append(
                adding.NewLabel(label, sent_ms, sent_ms / 1000 if known_at is None else known_at)
            )
    return sorted(labels, key=lambda new: new.sent_ms)
