"""The settings of the consumer that joins the workers' group."""

from confluent_kafka import Consumer

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.fetching import SESSION, SMALLEST_FETCH_BYTES, open_consumer

# This is for all brokers together. Even as padded records of 1 MB, it unpacks to under 300 MB.
_SMALL_FETCH_BYTES = 16_000
SMALL_FETCH_RECORDS = 50
"""Limits in bytes count only values. This limit on the queue and a batch covers headers too."""

_MEMBERSHIP = {
    **SESSION,
    # The group learns of new partitions only from this refresh, which is otherwise every 5 minutes.
    "topic.metadata.refresh.interval.ms": 3000,
    # This would follow the refresh down, and known leaders be forgotten in a short outage.
    "metadata.max.age.ms": 900_000,
}


def open_group_consumer(cluster: Cluster, group: str, *, small_fetches: bool = False) -> Consumer:
    required: dict[str, object] = {"group.id": group, "auto.offset.reset": "error"}
    if small_fetches:
        share = _SMALL_FETCH_BYTES // cluster.broker_count
        required["fetch.max.bytes"] = max(SMALLEST_FETCH_BYTES, share)
        required["queued.min.messages"] = SMALL_FETCH_RECORDS
        required["fetch.queue.backoff.ms"] = 1
    return open_consumer(cluster, required, _MEMBERSHIP)
