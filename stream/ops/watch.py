"""A thread that watches the cluster, the bundles and the worker's own progress."""

import faulthandler
import logging
import os
import threading

from confluent_kafka import KafkaException

from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster, Topic
from stream.ops.health import Health
from stream.ops.reloader import Models

log = logging.getLogger(__name__)

_INTERVAL_S = 1.0
_TIMEOUT_S = 3.0


class Watch:
    def __init__(self, cluster: Cluster, health: Health, models: Models) -> None:
        self.topic: Topic | None = None
        """The transactions topic as last seen."""
        self._cluster = cluster
        self._health = health
        self._models = models
        self.topic_name = cluster.kafka.topics.transactions
        self._sees_topic = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)

    def __enter__(self) -> "Watch":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def look(self) -> Topic | None:
        """Asks the cluster now. Any thread may call it."""
        self.topic = topic = self._cluster.describe(self.topic_name, _TIMEOUT_S)
        return topic

    def _run(self) -> None:
        try:
            self._keep_watching()
        except Exception:
            log.exception("The watch failed, so a stall would go unseen. Exiting.")
            os._exit(1)

    def _keep_watching(self) -> None:
        health = self._health
        while not self._stopping.wait(_INTERVAL_S):
            self._models.refresh()
            trouble = self._find_trouble()
            if trouble != health.cluster_trouble:
                log.warning("%s", trouble or "The cluster is back.")
            health.cluster_trouble = trouble
            # Ticks are counted, not the clock, so time spent frozen or without a broker is not
            # held against the worker: a restart would mend neither.
            health.stalled_s = health.stalled_s + _INTERVAL_S if self._sees_topic else 0.0
            if health.stalled_s > health.stall_timeout_s:
                log.error("%s Exiting; nothing unconfirmed was committed.", health.why_dead())
                faulthandler.dump_traceback()
                os._exit(1)

    def _find_trouble(self) -> str | None:
        self._sees_topic = False
        try:
            topic = self.look()
        except SetupError as error:
            return str(error)
        except KafkaException:
            return f"Kafka is unreachable at {self._cluster.kafka.broker}."
        if not topic:
            return f"Topic {self.topic_name} is missing."
        self._sees_topic = True
        leaderless = f"Partitions {topic.leaderless} of {self.topic_name} have no leader."
        return leaderless if topic.leaderless else None
