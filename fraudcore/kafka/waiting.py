"""Lets a command that runs for long be started before its broker."""

import logging
import threading
import time

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.connection import UnreachableError
from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

USUAL_WAIT_S = 60.0


def wait_for_cluster(
    kafka: Kafka, wait_s: float = USUAL_WAIT_S, stop: threading.Event | None = None
) -> Cluster:
    """Only a broker that does not answer is waited for. A refused login fails at once."""
    deadline = time.monotonic() + wait_s
    has_warned = False
    while True:
        try:
            return Cluster(kafka)
        except UnreachableError as error:
            if time.monotonic() > deadline or (stop and stop.is_set()):
                raise
            if not has_warned:
                log.warning("%s Waiting for it.", error)
                has_warned = True
