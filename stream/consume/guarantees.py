"""The two ways of tying outputs to offsets. In both, no offset passes an unconfirmed output."""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from confluent_kafka import Consumer, KafkaException, TopicPartition

from fraudcore.errors import RunError
from fraudcore.kafka.cluster import NOT_ALLOWED, code, missing_acl
from fraudcore.kafka.sender import DeliveryError, Sender
from fraudcore.kafka.settings import Kafka

log = logging.getLogger(__name__)

TRANSACTION_TIMEOUT_S = 10
"""A killed worker's open transaction holds subscribers up for about this long."""
MOST_FAILURES = 5


class Guarantee:
    """At least once: outputs are confirmed, and then offsets are committed.

    After a DeliveryError from `commit`, call `restart` and read again from the committed offsets.
    """

    commit_interval_s = 1.0
    may_repeat = True

    def __init__(self, kafka: Kafka, group: str, record_limit: int) -> None:
        self.record_limit = record_limit
        self.failure: DeliveryError | None = None
        self.has_outputs = False
        self._kafka, self._group = kafka, group
        self._failures = 0
        self._sender = self._open()

    @contextmanager
    def sending(self) -> Iterator[Sender]:
        """A failure inside is kept for `commit`, which is where it can be put right."""
        try:
            self._begin()
            self.has_outputs = True
            yield self._sender
        except DeliveryError as error:
            self.failure = self.failure or error

    def commit(self, consumer: Consumer, offsets: list[TopicPartition], generation: object) -> bool:
        """Blocks until every output is confirmed. False if only the offsets are left to retry."""
        if self.failure:
            raise self.failure
        self._sender.confirm()
        committed = self._commit(consumer, offsets, generation)
        if self.has_outputs:
            self.has_outputs, self._failures = False, 0
        return committed

    def restart(self, cause: DeliveryError | None = None) -> None:
        """Drops whatever is uncommitted. Gives up if writing has failed time after time."""
        if cause:
            self._failures += 1
            if self._failures == MOST_FAILURES:
                raise RunError(f"{cause} Gave up after {MOST_FAILURES} tries; nothing was skipped.")
            log.warning("%s Starting again from the committed offsets.", cause)
        self.close()
        self._sender, self.failure, self.has_outputs = self._open(), None, False

    def close(self) -> None:
        self._sender.abandon(grace_s=0)

    def _open(self) -> Sender:
        return Sender(self._kafka, self.record_limit)

    def _begin(self) -> None:
        pass

    def _commit(self, consumer: Consumer, offsets: list[TopicPartition], _: object) -> bool:
        try:
            results = consumer.commit(offsets=offsets, asynchronous=False) if offsets else []
        except KafkaException as error:
            if code(error) in NOT_ALLOWED:
                raise missing_acl("Read", f"group {self._group}") from None
            log.warning("Offsets are not committed yet: %s.", error.args[0].str())
            return False
        return not any(result.error for result in results)


class TransactionalOutlet(Guarantee):
    """Exactly once: outputs and offsets are one Kafka transaction."""

    commit_interval_s = 0.1  # subscribers see nothing until the commit
    may_repeat = False

    def __init__(self, kafka: Kafka, group: str, record_limit: int) -> None:
        self._id = f"{group}-{uuid.uuid4().hex}"
        super().__init__(kafka, group, record_limit)

    def _open(self) -> Sender:
        """Taking up the same id again settles the transaction that the last producer left."""
        timeout_ms = TRANSACTION_TIMEOUT_S * 1000
        sender = Sender(
            self._kafka,
            self.record_limit,
            transactional_id=self._id,
            transaction_timeout_ms=timeout_ms,
            message_timeout_ms=timeout_ms,
            retry_backoff_ms=10,
        )
        self._is_open = False
        while True:
            try:
                sender.producer.init_transactions(TRANSACTION_TIMEOUT_S)
                return sender
            except KafkaException as error:
                if code(error) in NOT_ALLOWED:
                    raise missing_acl("Write", f"transactional ids {self._group}-*") from None
                if not error.args[0].retriable():
                    raise
                log.warning("Waiting for the transaction coordinator.")

    def _begin(self) -> None:
        if not self._is_open:
            with _failing_the_transaction():
                self._sender.producer.begin_transaction()
            self._is_open = True

    def _commit(
        self, consumer: Consumer, offsets: list[TopicPartition], generation: object
    ) -> bool:
        self._begin()
        producer = self._sender.producer
        with _failing_the_transaction():
            # The broker refuses an old generation: this fences a worker that lost its partitions.
            _in_time(producer.send_offsets_to_transaction, offsets, generation)
            producer.commit_transaction(TRANSACTION_TIMEOUT_S)
        self._is_open = False
        return True


def _in_time(call: Callable[..., object], *arguments: object) -> None:
    """After a broker's restart, librdkafka can ignore this call's timeout and never return.

    So a thread makes it, and can be left behind. The next producer fences the one that it holds.
    """
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments, TRANSACTION_TIMEOUT_S))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="offsets", daemon=True).start()
    try:
        outcome.result(TRANSACTION_TIMEOUT_S)
    except TimeoutError:
        raise DeliveryError("A transaction failed: its offsets got no answer.") from None


@contextmanager
def _failing_the_transaction() -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise DeliveryError(f"A transaction failed: {error.args[0].str()}.") from error


GUARANTEES = {"at-least-once": Guarantee, "exactly-once": TransactionalOutlet}
