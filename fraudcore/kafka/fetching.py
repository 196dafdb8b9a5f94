"""What all of our consumers share: their settings, and how they take records."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster

_REQUIRED = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
}
_DEFAULTS = {
    "check.crcs": True,
    # librdkafka's own backoff is a second, which starves a fast consumer.
    "fetch.queue.backoff.ms": 5,
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 16_384,
}
_UNREADABLE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)


def open_consumer(
    cluster: Cluster, required: Mapping[str, Any], defaults: Mapping[str, Any] = {}
) -> Consumer:
    return cluster.kafka.client(Consumer, {**_REQUIRED, **required}, {**_DEFAULTS, **defaults})


def take(consumer: Consumer, limit: int, wait_s: float) -> list[Message]:
    """Returns what has arrived, as soon as anything has. `consume` would wait for a full batch."""
    if messages := consumer.consume(limit, 0):
        return messages
    first = consumer.poll(wait_s)
    return [] if first is None else [first, *consumer.consume(limit - 1, 0)]


def require_readable(topic: str, error: KafkaError) -> None:
    """librdkafka steps over a batch that it cannot read, so going on would lose its records."""
    if error.fatal() or error.code() in _UNREADABLE:
        raise RunError(f"Cannot read {topic}: {error.str()}.")
