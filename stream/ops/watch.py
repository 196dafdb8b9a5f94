"""A thread that watches the cluster and the worker's own progress."""

import faulthandler
import logging
import os
import threading
import time
from typing import Self

from confluent_kafka import KafkaException

from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster, Topic
from stream.ops.backlog import Backlog, read_progress
from stream.ops.health import Health

log = logging.getLogger(__name__)

_INTERVAL_S = 1.0
_TIMEOUT_S = 3.0


class Watch:
    def __init__(self, cluster: Cluster, group: str, outputs: list[str], health: Health) -> None:
        self.cluster = cluster
        self.group = group
        self.topic: Topic | None = None
        """The transactions topic as it was last seen."""
        self._topic_name = cluster.kafka.topics.transactions
        self._outputs = outputs
        self._health = health
        self._backlog = Backlog(overdue_s=health.stall_timeout_s / 2)
        self._sees_topic = False
        self._last_trouble: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)

    def __enter__(self) -> Self:
        self._check_cluster()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def look(self) -> Topic | None:
        """Asks the cluster now. Any thread may call it."""
        topic = self.cluster.describe(self._topic_name, _TIMEOUT_S)
        earlier, self.topic = self.topic, topic
        if topic and earlier and len(topic.partitions) > len(earlier.partitions):
            log.info(
                "Topic %s has grown to %d partitions.", self._topic_name, len(topic.partitions)
            )
        return topic

    def _run(self) -> None:
        try:
            while not self._stopping.wait(_INTERVAL_S):
                self._check_cluster()
                self._check_for_a_stall()
        except Exception:
            log.exception("The watch failed, so a stall would go unseen. Exiting.")
            os._exit(1)

    def _check_cluster(self) -> None:
        self._sees_topic = False
        try:
            trouble = self._find_trouble()
        except SetupError as error:
            trouble = str(error)
        except KafkaException as error:
            trouble = f"Kafka is unreachable at {self.cluster.kafka.broker}."
            if self._sees_topic:
                trouble = f"Kafka does not say how far the group is: {error.args[0].str()}."
        if trouble != self._last_trouble:
            log.warning("%s", trouble or f"This has passed: {self._last_trouble}")
        self._health.cluster_trouble = self._last_trouble = trouble

    def _find_trouble(self) -> str | None:
        if not (topic := self.look()):
            return f"Topic {self._topic_name} is missing."
        self._sees_topic = True
        self._check_backlog(topic)
        if topic.leaderless:
            return f"Partitions {topic.leaderless} of {self._topic_name} have no leader."
        for output in self._outputs:
            if not self.cluster.partitions(output, _TIMEOUT_S):
                return (
                    f"Topic {output} is missing, or this user may no longer see it. "
                    "`fraudstream create-topics` makes it again."
                )
        return None

    def _check_backlog(self, topic: Topic) -> None:
        progress = read_progress(self.cluster, self.group, topic, _TIMEOUT_S)
        trouble = self._backlog.note(progress, time.monotonic())
        if trouble and not self._health.backlog_trouble:
            log.warning("%s", trouble)
        self._health.backlog_trouble = trouble
        self._health.group_lag = progress.lag

    def _check_for_a_stall(self) -> None:
        """Counts ticks, not the clock, and only while the cluster answers.

        Time spent frozen or without a broker is not held against the worker, since a restart
        would mend neither.
        """
        health = self._health
        health.stalled_s = health.stalled_s + _INTERVAL_S if self._sees_topic else 0.0
        if health.stalled_s > health.stall_timeout_s:
            log.error("%s Exiting; nothing unconfirmed was committed.", health.why_dead())
            faulthandler.dump_traceback()
            os._exit(1)
