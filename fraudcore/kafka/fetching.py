"""What all of our consumers share: their settings, and how they take records."""

from collections.abc import Mapping
from typing import Any

from confluent_kafka import Consumer, KafkaError, Message

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster

SMALLEST_FETCH_BYTES = 1000
_REQUIRED = {
    # The client allows no fetch below this setting, which a consumer has no other use for.
    "message.max.bytes": SMALLEST_FETCH_BYTES,
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
    "isolation.level": "read_committed",
}
_DEFAULTS = {
    "check.crcs": True,
    # librdkafka's own backoff is a second, which starves a fast consumer.
    "fetch.queue.backoff.ms": 5,
    "fetch.max.bytes": 2_000_000,
    "fetch.wait.max.ms": 100,
    "queued.max.messages.kbytes": 16_384,
    # That limit counts only values, and the client takes several hundred bytes more for each.
    "queued.min.messages": 10_000,
    # The client takes a batch that unpacks to more than this for a damaged one.
    "receive.message.max.bytes": 1_000_000_000,
}
SESSION = {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 1000}
"""For the members of a group. The partitions of one that dies move on after this long."""
BATCH_BYTES = 16_000_000
_RECORDS_PER_STEP = 50
_CANNOT_GO_ON = (
    KafkaError._FATAL,
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED,
)


def open_consumer(
    cluster: Cluster, required: Mapping[str, Any], defaults: Mapping[str, Any] = {}
) -> Consumer:
    return cluster.kafka.client(Consumer, {**_REQUIRED, **required}, {**_DEFAULTS, **defaults})


def take(consumer: Consumer, limit: int, wait_s: float) -> list[Message]:
    """Returns what has arrived, as soon as anything has, up to `limit` records or BATCH_BYTES."""
    if messages := _take_queued(consumer, limit):
        return messages
    # Given time to wait, `consume` would wait for a full batch.
    first = consumer.poll(wait_s)
    return [] if first is None else [first, *_take_queued(consumer, limit - 1)]


def _take_queued(consumer: Consumer, limit: int) -> list[Message]:
    """A record's size is known only once it has been copied, so they are taken a few at a time."""
    messages: list[Message] = []
    size = 0
    while len(messages) < limit and size < BATCH_BYTES:
        wanted = min(_RECORDS_PER_STEP, limit - len(messages))
        step = consumer.consume(wanted, 0)
        messages += step
        size += sum(map(len, step))
        if len(step) < wanted:
            break
    return messages


def require_readable(topic: str, error: KafkaError) -> None:
    """Raises for the errors after which reading on would lose records, or bring none.

    librdkafka steps over a batch that it cannot read. After a fatal error it gives up its
    partitions without a callback, and that error's own `fatal()` is False.
    """
    if error.code() == KafkaError._FATAL and "group.instance.id" in error.str():
        raise RunError(
            "Another worker has this one's group.instance.id, and has fenced it. "
            "Give each worker an id of its own."
        )
    if error.fatal() or error.code() in _CANNOT_GO_ON:
        raise RunError(f"Cannot read {topic}: {error.str()}.")
