"""Lets one resubmission run at a time, since two at once would both send the same letters.

Kafka gives a partition to one member of a group, and takes it back when that member leaves or
dies. So the turn belongs to the run that holds the first partition of the dead letters. That run
stops polling, which keeps the group from rebalancing until it has left.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from confluent_kafka import Consumer

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.fetching import SESSION, open_consumer

log = logging.getLogger(__name__)

_USUAL_JOIN_S = 5.0
_LONGEST_POLL_INTERVAL_MS = 86_400_000


@contextmanager
def our_turn(cluster: Cluster) -> Iterator[None]:
    """Waits for any other run to end. The dead-letters topic has to exist."""
    topics = cluster.kafka.topics
    group = topics.prefix + "resubmit-turn"
    cluster.require_group(group)
    required = {"group.id": group, "max.poll.interval.ms": _LONGEST_POLL_INTERVAL_MS}
    with closing(open_consumer(cluster, required, SESSION)) as member:
        member.subscribe([topics.dead_letters])
        _wait_for_the_first_partition(member)
        yield


def _wait_for_the_first_partition(member: Consumer) -> None:
    say_at: float | None = time.monotonic() + _USUAL_JOIN_S
    while not any(place.partition == 0 for place in member.assignment()):
        member.poll(0.1)
        if say_at and time.monotonic() > say_at:
            log.info("Waiting for another --resubmit to end.")
            say_at = None
