"""A producer that never drops a record: it waits when full, and counts what was refused."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import orjson
from confluent_kafka import KafkaError, KafkaException, Message, Producer

from fraudcore.contract.messages import Alert, Label
from fraudcore.contract.records import Content
from fraudcore.errors import RunError
from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

BY_KEY = -1
_COMPLAIN_EVERY_S = 5.0
_QUEUE_BYTES = 32 * 1024 * 1024
_PURGED = (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT)
_UNCONFIRMED = KafkaError(KafkaError._PARTIAL, "the broker confirmed only a later one")


class DeliveryError(RunError):
    """The broker did not take a record."""


class TooLargeError(DeliveryError):
    """The topic takes no record of that size."""


class Sender:
    """Sending promises nothing. Records are safe only once `confirm` has returned."""

    def __init__(
        self, kafka: Kafka, record_limit: int, required: Mapping[str, Any] = {}, linger_ms: int = 3
    ) -> None:
        """Records wait for `linger_ms` to share a request. Many tiny ones would take longer."""
        self._queued: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()
        self._sent_bytes = 0
        self._failure: DeliveryError | None = None
        self.producer = kafka.client(
            Producer,
            {
                "enable.idempotence": True,
                "on_delivery": self._read_report,
                # librdkafka cannot split a batch that turns out too large for the topic.
                "message.max.bytes": record_limit,
                **required,
            },
            defaults={
                # Java's clients place keys in this way.
                "partitioner": "murmur2_random",
                "linger.ms": linger_ms,
                "queue.buffering.max.kbytes": _QUEUE_BYTES // 1024,
            },
        )

    def send(self, topic: str, record: Content, partition: int = BY_KEY) -> None:
        # The client's own limit on its queue counts neither keys nor headers.
        if self._sent_bytes > _QUEUE_BYTES:
            self.confirm()
        self._sent_bytes += record.size
        headers: list[tuple[str, Any]] = list(record.headers)
        while True:
            try:
                self.producer.produce(topic, record.value, record.key, partition, headers=headers)
            except BufferError:
                self._drain_to(len(self.producer) // 2)
            except KafkaException as error:
                self._give_up(_refused(topic, error.args[0]))
            else:
                self._queued[topic] += 1
                return

    def send_all(
        self,
        topic: str,
        keys: Iterable[str | bytes],
        values: Iterable[bytes],
        partition: int = BY_KEY,
    ) -> None:
        """This is the fast way, for records without headers."""
        produce = self.producer.produce
        queued = 0
        try:
            for key, value in zip(keys, values, strict=True):
                while True:
                    # The count comes first, since Ctrl-C is raised just after a call returns.
                    queued += 1
                    try:
                        produce(topic, value, key, partition)
                        break
                    except BufferError:
                        queued -= 1
                        self._drain_to(len(self.producer) // 2)
        except KafkaException as error:
            queued -= 1
            self._give_up(_refused(topic, error.args[0]))
        finally:
            self._queued[topic] += queued
        self.check()

    def send_by_id(self, topic: str, messages: Sequence[Alert] | Sequence[Label]) -> None:
        if messages:
            ids = [message.transaction_id for message in messages]
            self.send_all(topic, ids, map(orjson.dumps, messages))

    def check(self, wait_s: float = 0) -> None:
        """Raises if any record so far has failed."""
        try:
            self.producer.poll(wait_s)
        except KafkaException as error:  # The producer itself is beyond use.
            raise DeliveryError(error.args[0].str()) from error
        if self._failure:
            self._give_up(self._failure)

    def confirm(self) -> None:
        """Blocks until the broker has every record, or raises DeliveryError."""
        self._drain_to(0)
        self._sent_bytes = 0

    def abandon(self, grace_s: float) -> Counter[str]:
        """Gives up on what is unconfirmed after `grace_s`. Returns the confirmed, by topic."""
        self._collect_reports(grace_s)
        self.producer.purge()
        self._collect_reports(1)
        return self._queued - self._failed

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    def _drain_to(self, unconfirmed: int) -> None:
        complain_at = time.monotonic() + _COMPLAIN_EVERY_S
        while len(self.producer) > unconfirmed:
            self.check(wait_s=0.1)
            if time.monotonic() > complain_at:
                log.warning("Waiting for the broker to confirm %d records.", len(self.producer))
                complain_at += _COMPLAIN_EVERY_S
        self.check()

    def _give_up(self, symptom: DeliveryError) -> NoReturn:
        """Collects the reports still on their way, since one of them may hold the cause."""
        self._collect_reports(0.2)
        raise self._failure or symptom

    def _collect_reports(self, wait_s: float) -> None:
        # A producer that is beyond use, as a fenced one is, raises instead of flushing.
        with suppress(KafkaException):
            self.producer.flush(wait_s)

    def _read_report(self, error: KafkaError | None, record: Message) -> None:
        """A record is safe only if the broker gave it an offset.

        librdkafka takes a refused batch for stored once a later one is. But a broker that has
        nothing from this producer yet, as a new leader may not, stores the later one on its own.
        """
        if error or record.offset() is None:
            self._note_failure(error or _UNCONFIRMED, record)

    def _note_failure(self, error: KafkaError, record: Message) -> None:
        topic = str(record.topic())
        self._failed[topic] += 1
        # One refusal purges the rest of its transaction, and their reports may come first.
        if not self._failure or error.code() not in _PURGED:
            self._failure = _refused(topic, error)


def _refused(topic: str, error: KafkaError) -> DeliveryError:
    if error is _UNCONFIRMED:
        return DeliveryError(f"Topic {topic} may not have taken a record: {error.str()}.")
    kind = TooLargeError if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else DeliveryError
    return kind(f"Topic {topic} did not take a record: {error.str()}.")
