"""The two ways of tying outputs to offsets. checkpoint.py takes both through the same steps."""

import gc
import logging
import threading
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaException, TopicPartition

from fraudcore.kafka.errors import NOT_ALLOWED, code, missing_acl
from fraudcore.kafka.sender import DeliveryError, Sender
from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

TRANSACTION_TIMEOUT_S = 10
"""A killed worker's open transaction holds subscribers up for about this long."""
_LINGER_MS = 1
"""A batch's outputs are all queued at once, so there is little to wait for."""


class Guarantee(ABC):
    """Owns the worker's producer. After any DeliveryError, only `restart` and `close` work."""

    commit_interval_s: float
    may_repeat: bool

    def __init__(self, kafka: Kafka, consumer: Consumer, group: str, record_limit: int) -> None:
        self.record_limit = record_limit
        self._kafka = kafka
        self._consumer = consumer
        self._group = group
        self._failure: DeliveryError | None = None
        self._has_outputs = False
        self._sender = self._open_sender()

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    @property
    def holds_outputs_back(self) -> bool:
        """Whether subscribers are waiting for the next commit."""
        return self._has_outputs and not self.may_repeat

    @contextmanager
    def sending(self) -> Iterator[Sender]:
        """A failure inside is kept for `check`, since only the checkpoint can put it right."""
        try:
            self._has_outputs = True
            yield self._sender
        except DeliveryError as error:
            self._failure = self._failure or error

    def flush(self) -> None:
        """Blocks until the broker has answered for every output, or one has failed."""
        if self._failure:
            return
        try:
            self._sender.confirm()
        except DeliveryError as error:
            self._failure = error

    def check(self) -> None:
        """Raises if any output since the last restart has failed."""
        if self._failure:
            raise self._failure

    @abstractmethod
    def commit(self, offsets: list[TopicPartition], generation: object) -> bool:
        """Returns False if the outputs stand, and only the offsets are left to be tried again."""

    def restart(self) -> None:
        """Drops whatever is uncommitted, and takes a new producer."""
        self.close()
        old_sender, self._sender = self._sender, self._open_sender()
        self._failure = None
        self._has_outputs = False
        # A producer keeps its threads and connections until it is freed. Its callback and its
        # errors' tracebacks refer back to it, and a worker seldom collects such cycles otherwise.
        del old_sender.producer
        gc.collect()

    def close(self) -> None:
        self._sender.abandon(grace_s=0)

    @abstractmethod
    def _open_sender(self) -> Sender: ...


class AtLeastOnce(Guarantee):
    """Outputs are seen at once, and the consumer commits the offsets after them."""

    commit_interval_s = 1.0
    may_repeat = True

    def commit(self, offsets: list[TopicPartition], generation: object) -> bool:
        if not offsets:
            return True
        try:
            results = self._consumer.commit(offsets=offsets, asynchronous=False)
        except KafkaException as error:
            if code(error) in NOT_ALLOWED:
                raise missing_acl("Read", f"group {self._group}") from None
            log.warning("Offsets are not committed yet: %s.", error.args[0].str())
            return False
        return not any(result.error for result in results)

    def _open_sender(self) -> Sender:
        return Sender(self._kafka, self.record_limit, linger_ms=_LINGER_MS)


class ExactlyOnce(Guarantee):
    """Outputs and offsets are one Kafka transaction, and subscribers see nothing until it ends."""

    commit_interval_s = 0.1
    may_repeat = False

    def __init__(self, kafka: Kafka, consumer: Consumer, group: str, record_limit: int) -> None:
        self._transactional_id = f"{group}-{uuid.uuid4().hex}"
        super().__init__(kafka, consumer, group, record_limit)

    def commit(self, offsets: list[TopicPartition], generation: object) -> bool:
        if not (offsets or self._has_outputs):
            return True
        producer = self._sender.producer

        def send_offsets() -> None:
            # The broker refuses an old generation, which fences a worker that lost its partitions.
            producer.send_offsets_to_transaction(offsets, generation, TRANSACTION_TIMEOUT_S)

        try:
            _call_with_deadline(send_offsets)
            producer.commit_transaction(TRANSACTION_TIMEOUT_S)
            # The broker hears of a transaction, and starts its clock, only with its first record.
            producer.begin_transaction()
        except TimeoutError:
            raise DeliveryError("A transaction failed: its offsets got no answer.") from None
        except KafkaException as error:
            raise DeliveryError(f"A transaction failed: {error.args[0].str()}.") from error
        self._has_outputs = False
        return True

    def _open_sender(self) -> Sender:
        """Taking up the same id again settles the transaction that the last producer left."""
        timeout_ms = TRANSACTION_TIMEOUT_S * 1000
        settings = {
            "transactional.id": self._transactional_id,
            "transaction.timeout.ms": timeout_ms,
            "message.timeout.ms": timeout_ms,
            "retry.backoff.ms": 10,
        }
        sender = Sender(self._kafka, self.record_limit, settings, _LINGER_MS)
        while True:
            try:
                sender.producer.init_transactions(TRANSACTION_TIMEOUT_S)
                sender.producer.begin_transaction()
                return sender
            except KafkaException as error:
                if code(error) in NOT_ALLOWED:
                    raise missing_acl("Write", f"transactional ids {self._group}-*") from None
                if not error.args[0].retriable():
                    raise
                log.warning("Waiting for the transaction coordinator.")


def _call_with_deadline(call: Callable[[], None]) -> None:
    """After a broker's restart, librdkafka can ignore a call's own timeout and never return.

    So a thread makes the call, and can be left behind. The next producer fences the old one.
    """
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            call()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="offsets", daemon=True).start()
    outcome.result(TRANSACTION_TIMEOUT_S)


GUARANTEES: dict[str, type[AtLeastOnce | ExactlyOnce]] = {
    "at-least-once": AtLeastOnce,
    "exactly-once": ExactlyOnce,
}
