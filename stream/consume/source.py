"""Fetches batches, and keeps the assignment and the checkpoint in step with the cluster.

One thread makes every call, and one batch is out at a time. librdkafka runs rebalance callbacks
inside `fetch`, so they always find the agent idle, and nothing here needs a lock.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from fraudcore.contract.messages import Record
from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Topic
from fraudcore.kafka.errors import NOT_ALLOWED, missing_acl
from fraudcore.kafka.fetching import require_readable, take
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.sender import DeliveryError
from stream.consume.assignment import Assignment, Reading, Starting
from stream.consume.batch_size import BatchSize
from stream.consume.checkpoint import Checkpoint
from stream.consume.guarantees import Guarantee
from stream.consume.starts import Starts, find_starts
from stream.ops.health import Health
from stream.ops.reloader import Models
from stream.ops.watch import Watch

log = logging.getLogger(__name__)

_IDLE_WAIT_S = 0.1
_PAUSE_S = 0.05
_SHORTEST_CYCLE_S = 0.003


class State(Protocol):
    """What is kept about the records that have been read. Every call comes between two batches.

    After a `restore`, the agent gets each record once and in order, until the next.
    """

    def must_restore(self, topic: Topic | None) -> bool:
        """Says whether reading has to start afresh. It is asked before every fetch."""

    def restore(self, starts: Starts) -> Offsets | None:
        """Returns where to read from, or None to be called again. It may block for seconds."""

    def save(self, guarantee: Guarantee) -> None:
        """Sends what has changed. The commit that follows waits for it, as for any output."""


class Source:
    def __init__(
        self,
        consumer: Consumer,
        guarantee: Guarantee,
        watch: Watch,
        health: Health,
        models: Models,
        batch_size: BatchSize,
        state: State,
    ) -> None:
        self.topic = watch.cluster.kafka.topics.transactions
        self.ends_of_batch: Offsets = {}
        """Where its partitions stand once the last fetch has been handled."""
        self._consumer = consumer
        self._group = watch.group
        self._models = models
        self._guarantee = guarantee
        self._watch = watch
        self._health = health
        self._assignment = Assignment(consumer, self.topic, health)
        self._state = state
        self._checkpoint = Checkpoint(
            self.topic, guarantee, models.identities, health.refusals.tally, state.save
        )
        self._batch_size = batch_size
        self._records_out = 0
        self._handed_out_at = 0.0
        self._is_caught_up = False
        self._awaited: Callable[[], bool] | None = None

    @property
    def partitions(self) -> list[int]:
        return self._assignment.partitions

    def subscribe(self) -> None:
        self._consumer.subscribe([self.topic], self._on_assign, self._on_revoke, self._on_lost)

    def fetch(self) -> list[Record]:
        """Returns whatever has arrived, of any partitions. Call `acknowledge` before the next."""
        self._keep_up()
        limit = self._batch_size.limit(self._models.worst_record_s)
        self._let_records_gather()
        messages = take(self._consumer, limit, self._longest_wait_s())
        self._is_caught_up = len(messages) < limit
        reached: Offsets = {}
        if any(map(Message.error, messages)):
            reached = self._handle_events([event for event in messages if event.error()])
            messages = [message for message in messages if not message.error()]
        if messages and not self._guarantee.may_repeat:
            self._look_after_a_pause()
        if not (reading := self._reading):
            # Reading stopped during this call. Whoever starts next gets these records again.
            return []
        self.ends_of_batch = _ends(messages, reached)
        reading.ledger.hand_out(self.ends_of_batch)
        if messages:
            self._records_out = len(messages)
            self._handed_out_at = time.monotonic()
        return cast(list[Record], messages)

    def acknowledge(self) -> None:
        """Says that every output of the last fetch has been given to the guarantee."""
        if reading := self._reading:
            reading.ledger.acknowledge()
        if self._records_out:
            self._batch_size.note_batch(self._records_out, time.monotonic() - self._handed_out_at)
            self._records_out = 0

    def put_back(self, until: Callable[[], bool]) -> None:
        """Gives the last fetch back, with no output made of it. Reading goes on once `until` holds.

        Meanwhile the worker keeps its place in the group, and is not taken for stalled.
        """
        self._records_out = 0
        self._commit_and_rewind()
        self._awaited = until

    def finish(self) -> None:
        """Commits all that was acknowledged, or raises."""
        if (reading := self._reading) and not self._checkpoint.commit(reading):
            raise RunError("The last offsets are not committed; those records will be read again.")

    def close(self) -> None:
        """Leaves the group, and commits nothing more."""
        self._assignment.abandon()
        self._guarantee.close()
        self._consumer.close()

    @property
    def _reading(self) -> Reading | None:
        state = self._assignment.state
        return state if isinstance(state, Reading) else None

    def _keep_up(self) -> None:
        self._models.switch()
        if self._state.must_restore(self._watch.topic):
            self._commit_and_rewind()
        if topic := self._watch.topic:
            self._follow(topic)
        if not self._checkpoint.due_in_s(is_caught_up=self._is_caught_up):
            self._commit()
        if self._awaited and self._awaited():
            self._awaited = None
        if isinstance(self._assignment.state, Starting) and self.partitions and not self._awaited:
            self._start_reading()
        if self._reading or self._awaited or self._has_nothing_to_read():
            self._health.note_progress()

    def _let_records_gather(self) -> None:
        """A batch has a fixed cost, so a busy feed is not taken a few records at a time.

        This holds up neither a backlog nor a record that comes after a pause.
        """
        left_s = self._handed_out_at + _SHORTEST_CYCLE_S - time.monotonic()
        if self._is_caught_up and left_s > 0:
            time.sleep(left_s)

    def _longest_wait_s(self) -> float:
        if not self._reading:
            return _IDLE_WAIT_S
        due_in_s = self._checkpoint.due_in_s(is_caught_up=True)
        # The client rounds a wait down to whole milliseconds, and the last one would be a spin.
        return min(_IDLE_WAIT_S, due_in_s + 0.001)

    def _commit(self) -> None:
        """Commits what was acknowledged. If an output has failed, it rewinds instead."""
        if not (reading := self._reading):
            return
        try:
            self._checkpoint.commit(reading)
        except DeliveryError as error:
            self._assignment.rewind()
            self._checkpoint.recover(error, failed_at=reading.ledger.done)

    def _follow(self, topic: Topic) -> None:
        """Starts afresh if the topic is another one now, or a partition has its leader back."""
        if not (reading := self._reading):
            return
        unread = set(self._readable(topic)) - reading.ledger.done.keys()
        if topic.identity.differs_from(reading.topic):
            # The outputs are still due, but the offsets would overwrite those of the new log.
            reading.ledger.forget()
            self._commit_and_rewind()
        elif unread:
            self._commit_and_rewind()
        else:
            # An upgrade of the cluster can give an id to a topic that had none.
            reading.topic = topic.identity

    def _commit_and_rewind(self) -> None:
        self._commit()
        self._assignment.rewind()

    def _look_after_a_pause(self) -> None:
        """The client reads on in a new topic of the same name, from the old one's offsets.

        The watch would notice only after some were scored, and they would then be scored twice.
        Making a topic again leaves a pause in the records, so the first after one are checked.
        """
        if time.monotonic() - self._handed_out_at > _PAUSE_S:
            with suppress(KafkaException):
                if topic := self._watch.look():
                    self._follow(topic)

    def _readable(self, topic: Topic) -> list[int]:
        """A partition with no leader is left out, so that it does not hold the others up."""
        return [partition for partition in self.partitions if partition not in topic.leaderless]

    def _has_nothing_to_read(self) -> bool:
        topic = self._watch.topic
        is_starting = isinstance(self._assignment.state, Starting)
        return is_starting and topic is not None and not self._readable(topic)

    def _start_reading(self) -> None:
        try:
            topic = self._watch.look()
            if not topic or not (partitions := self._readable(topic)):
                return
            starts = find_starts(self._watch.cluster, self._consumer, topic.identity, partitions)
            read_from = self._state.restore(starts)
        except KafkaException as error:
            log.warning("Waiting to learn where to start: %s.", error.args[0].str())
            return
        if read_from is None:
            return
        self._assignment.start(starts, read_from)
        log.info(
            "Group %s: reading partitions %s of %s, backlog %d.",
            self._group,
            partitions,
            self.topic,
            starts.backlog,
        )

    def _handle_events(self, events: list[Message]) -> Offsets:
        """Returns the ends of partitions that were reached, which may lie past the last record."""
        reached = {}
        for event in cast(list[Record], events):
            error = event.error()
            if error.code() == KafkaError._PARTITION_EOF:
                reached[event.partition()] = event.offset()
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                self._commit_and_rewind()
            elif error.code() in NOT_ALLOWED:
                raise missing_acl("Read", f"topic {self.topic} and group {self._group}")
            else:
                require_readable(self.topic, error)
                log.warning("%s", error.str())
        return reached

    def _on_assign(self, _: Consumer, places: list[TopicPartition]) -> None:
        self._assignment.assign(sorted(place.partition for place in places))
        self._health.joined = True
        if not places:
            log.info("Group %s: no partitions are left for this worker; standing by.", self._group)

    def _on_revoke(self, *_: object) -> None:
        self._commit()
        self._release()

    def _on_lost(self, *_: object) -> None:
        if self._reading:
            log.warning("The group gave up on this worker. It commits nothing, and joins again.")
            self._guarantee.restart()
        self._release()

    def _release(self) -> None:
        self._assignment.release()
        self._health.joined = False


def _ends(messages: list[Message], reached: Offsets) -> Offsets:
    """Returns where each partition stands once these messages have been handled."""
    # A later message takes the place of an earlier one, and no Python runs for each of them.
    last_by_partition = dict(zip(map(Message.partition, messages), messages, strict=True))
    ends = dict(reached)
    for last in cast(list[Record], last_by_partition.values()):
        partition = last.partition()
        ends[partition] = max(last.offset() + 1, ends.get(partition, 0))
    return ends
