"""The consumer: fetches batches, and commits what was acknowledged and confirmed.

One thread makes every call, and one batch is out at a time. librdkafka runs rebalance callbacks
inside `fetch`, so they always find the agent idle, and nothing here needs a lock.
"""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from typing import cast

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from fraudcore.contract.messages import Record
from fraudcore.errors import RunError
from fraudcore.kafka.cluster import NOT_ALLOWED, Topic, missing_acl
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.reader import FETCHING, READING, require_readable, take
from fraudcore.kafka.sender import DeliveryError
from fraudcore.kafka.settings import Kafka
from stream.consume.guarantees import Guarantee
from stream.consume.ledger import Ledger, Offsets
from stream.consume.starts import find_starts, skip_backlog, stamped
from stream.ops.health import Health
from stream.ops.reloader import ModelReloader
from stream.ops.watch import Watch

log = logging.getLogger(__name__)

LARGEST_BATCH = 2000
_IDLE_WAIT_S = 0.1
_PAUSE_S = 0.05
_MEMBERSHIP = {"session.timeout.ms": 10_000, "heartbeat.interval.ms": 1000}


class Source:
    def __init__(
        self,
        kafka: Kafka,
        group: str,
        outlet: Guarantee,
        watch: Watch,
        health: Health,
        slots: dict[str, ModelReloader],
    ) -> None:
        self.topic = kafka.topics.transactions
        self.partitions: list[int] = []
        self._group, self._outlet, self._watch, self._health = group, outlet, watch, health
        self._consumer = kafka.client(
            Consumer,
            {**READING, "group.id": group, "auto.offset.reset": "error"},
            {**FETCHING, **_MEMBERSHIP},
        )
        self._ledger = Ledger({})  # empty until the starts of `partitions` have been found
        self._generation: object = None
        self._slots, self._stamp = slots, CommitMetadata("", {})
        self._commit_at = self._fetched_at = 0.0

    def skip_backlog(self) -> None:
        if topic := self._watch.look():
            skip_backlog(self._consumer, self.topic, topic.id, topic.partitions)

    def subscribe(self) -> None:
        self._consumer.subscribe([self.topic], self._on_assign, self._on_revoke, self._on_lost)

    def fetch(self) -> list[Record]:
        """Whatever has arrived, of any partitions. Call `acknowledge` before fetching again."""
        self._keep_up()
        records = take(self._consumer, LARGEST_BATCH, _IDLE_WAIT_S)
        ends: Offsets = {}
        if any(map(Message.error, records)):
            ends = self._heed([record for record in records if record.error()])
            records = [record for record in records if not record.error()]
        if records and self._ledger.done and not self._outlet.may_repeat:
            self._rewind_if_made_again()
        if not self._ledger.done:  # lost during this call: whoever is next reads these again
            return []
        lasts = dict(zip(map(Message.partition, records), records, strict=True))
        for last in cast(list[Record], lasts.values()):
            ends[last.partition()] = max(last.offset() + 1, ends.get(last.partition(), 0))
        self._ledger.hand_out(ends)
        return cast(list[Record], records)

    def acknowledge(self) -> None:
        """All outputs of the last fetch have been given to the outlet."""
        self._ledger.acknowledge()

    def finish(self) -> None:
        """Commits all that was acknowledged, or raises."""
        if not self._commit():
            raise RunError("The last offsets are not committed; those records will be read again.")

    def close(self) -> None:
        """Leaves the group, and commits nothing more."""
        self._ledger = Ledger({})
        self._outlet.close()
        self._consumer.close()

    def _keep_up(self) -> None:
        if self._outlet.failure or time.monotonic() >= self._commit_at:
            self._commit_or_rewind()
            done = self._ledger.done
            self._health.note_position(done, {p: self._lag(p, at) for p, at in done.items()})
        topic = self._watch.topic
        if self._ledger.done and topic and self._has_changed(topic):
            self._commit_or_rewind()
            self._rewind()
        if self.partitions and not self._ledger.done:
            self._start_reading()
        if self._ledger.done or (self._health.joined and topic and not self._readable(topic)):
            self._health.beat()

    def _readable(self, topic: Topic) -> list[int]:
        """A partition with no leader must not hold the others up."""
        return [partition for partition in self.partitions if partition not in topic.leaderless]

    def _has_changed(self, topic: Topic) -> bool:
        """Whether it was made again, or a partition that was left out has a leader again."""
        unread = set(self._readable(topic)) - self._ledger.done.keys()
        return topic.id != self._stamp.topic_id or bool(unread)

    def _rewind_if_made_again(self) -> None:
        """The client reads on in a new topic of the same name, from the old one's offsets.

        The watch would notice only after some were scored, and they would then be scored twice.
        Making a topic again leaves a pause in the records, so the first after one are checked.
        """
        if time.monotonic() - self._fetched_at > _PAUSE_S:
            with suppress(KafkaException):
                if (topic := self._watch.look()) and topic.id != self._stamp.topic_id:
                    self._commit_or_rewind()
                    self._rewind()
        self._fetched_at = time.monotonic()

    def _lag(self, partition: int, done: int) -> int:
        _, end = self._consumer.get_watermark_offsets(
            TopicPartition(self.topic, partition), cached=True
        )
        return max(0, end - done)

    def _commit(self) -> bool:
        stamp = replace(self._stamp, models={r: s.model.identity for r, s in self._slots.items()})
        offsets = self._ledger.uncommitted() if stamp == self._stamp else dict(self._ledger.done)
        if offsets or self._outlet.has_outputs or self._outlet.failure:
            places = stamped(self.topic, stamp, offsets)
            if not self._outlet.commit(self._consumer, places, self._generation):
                return False
            self._ledger.mark_committed(offsets)
            self._stamp = stamp
        return True

    def _commit_or_rewind(self) -> None:
        try:
            self._commit()
        except DeliveryError as error:
            self._rewind()
            self._outlet.restart(error)
        self._commit_at = time.monotonic() + self._outlet.commit_interval_s

    def _rewind(self) -> None:
        """Stops reading. The next fetch starts again from the committed offsets."""
        if self._ledger.done:
            self._consumer.assign([])
        self._ledger = Ledger({})

    def _start_reading(self) -> None:
        try:
            if not (topic := self._watch.look()) or not (readable := self._readable(topic)):
                return
            starts = find_starts(self._consumer, self.topic, topic.id, readable)
        except KafkaException as error:
            log.warning("Waiting to learn where to start: %s.", error.args[0].str())
            return
        self._stamp, self._ledger = CommitMetadata(topic.id, {}), Ledger(starts.offsets)
        self._health.records_lost += starts.removed
        self._consumer.assign([TopicPartition(self.topic, *at) for at in starts.offsets.items()])
        log.info(
            "Group %s: reading partitions %s of %s, backlog %d.",
            *(self._group, readable, self.topic, starts.backlog),
        )

    def _heed(self, events: list[Message]) -> Offsets:
        """Returns the ends of partitions that were reached, which may lie past the last record."""
        ends = {}
        for event in cast(list[Record], events):
            error = event.error()
            if error.code() == KafkaError._PARTITION_EOF:
                ends[event.partition()] = event.offset()
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                self._commit_or_rewind()
                self._rewind()
            elif error.code() in NOT_ALLOWED:
                raise missing_acl("Read", f"topic {self.topic} and group {self._group}")
            else:
                require_readable(self.topic, error)
                log.warning("%s", error.str())
        return ends

    def _on_assign(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        consumer.assign([])  # reading starts outside this callback, where it can be retried
        self.partitions = sorted(place.partition for place in places)
        self._generation = consumer.consumer_group_metadata()
        self._health.joined = True
        if not places:
            log.info("Group %s: no partitions are left for this worker; standing by.", self._group)

    def _on_revoke(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        if self._ledger.done:
            self._commit_or_rewind()
        self._give_up_partitions()

    def _on_lost(self, consumer: Consumer, places: list[TopicPartition]) -> None:
        if self._ledger.done:
            log.warning("The group gave up on this worker. It commits nothing, and joins again.")
            self._outlet.restart()
        self._give_up_partitions()

    def _give_up_partitions(self) -> None:
        self._consumer.unassign()  # after a rewind in the callback, the client would never rejoin
        self._ledger, self.partitions, self._health.joined = Ledger({}), [], False
