"""Reads a whole topic without joining a group, so it never takes records from anyone else."""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self, cast

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition

from fraudcore.contract.messages import Record
from fraudcore.kafka.cluster import Cluster, Topic
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.errors import REQUEST_TIMEOUT_S, missing_acl, with_retries
from fraudcore.kafka.fetching import open_consumer, require_readable, take
from fraudcore.kafka.identity import TopicIdentity
from fraudcore.kafka.offsets import Offsets, as_places
from fraudcore.kafka.resuming import Commit, resume

log = logging.getLogger(__name__)

_LOOK_AGAIN_S = 1.0


@dataclass(frozen=True)
class Start:
    """Where to begin in each partition. The default is its first record."""

    last: int | None = None
    """This many offsets before the end."""
    since_ms: int | None = None
    offsets: Offsets | None = None


class Reader:
    """Follows a topic, even one that does not exist yet, grows, or is made again.

    With a `group` it resumes from that group's offsets, which only `commit` moves.
    If the topic is `fixed`, it saves the pause that looking for changes takes each second.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        start: Start,
        group: str | None = None,
        *,
        fixed: bool = False,
    ) -> None:
        cluster.require("Read", topic)
        if group:
            cluster.require_group(group)
        self.positions: Offsets = {}
        self.ends: Offsets = {}
        self.note = ""
        """The text that was saved with the commit that it has resumed from."""
        self._cluster = cluster
        self._topic = topic
        self._group = group
        self._identity: TopicIdentity | None = None
        self._paused: set[int] = set()
        self._overtaken_at: Offsets = {}
        """Where partitions stood that have been sent back to their first record."""
        self._committed: tuple[Offsets, CommitMetadata] | None = None
        self._is_connected = True
        self._look_at = math.inf if fixed else 0.0
        # The client insists on a group's name, but without `group` it is never used.
        settings = {"group.id": group or "fraudstream-reader"}
        # A group has to learn that retention has overtaken it, which the client would hide.
        settings["auto.offset.reset"] = "error" if group else "earliest"
        self._consumer = open_consumer(cluster, settings)
        if found := cluster.describe(topic):
            self._begin(found, start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._consumer.close()

    @property
    def exists(self) -> bool:
        return self._identity is not None

    @property
    def caught_up(self) -> bool:
        """Whether it has read all that the topic held when this reader was made."""
        return not self.behind

    @property
    def behind(self) -> list[int]:
        """The partitions that it has not caught up in."""
        return [
            partition for partition, end in self.ends.items() if self.positions[partition] < end
        ]

    def read(self, wait_s: float = 0.2, limit: int = 2000) -> list[Record]:
        if time.monotonic() > self._look_at:
            self._look_for_changes()
        records = []
        must_assign = False
        for record in cast(list[Record], take(self._consumer, limit, wait_s)):
            error = record.error()
            if error is None:
                records.append(record)
                self._move_to(record, record.offset() + 1)
            elif error.code() == KafkaError._PARTITION_EOF:
                self._move_to(record, record.offset())
            elif error.code() == KafkaError._AUTO_OFFSET_RESET:
                partition = record.partition()
                self._overtaken_at.setdefault(partition, self.positions.get(partition, -1))
                self.positions[partition] = OFFSET_BEGINNING
                must_assign = True
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise missing_acl("Read", f"topic {self._topic}")
            else:
                require_readable(self._topic, error)
        if must_assign:
            self._assign()
        return records

    def backlog(self) -> Iterator[list[Record]]:
        """Yields what the topic held when this reader was made, and nothing written since."""
        while not self.caught_up:
            records = self.read()
            ends = self.ends
            for partition, position in self.positions.items():
                self.positions[partition] = min(position, ends.get(partition, 0))
            yield [one for one in records if one.offset() < ends.get(one.partition(), 0)]

    def each_of_backlog(self) -> Iterator[Record]:
        return chain.from_iterable(self.backlog())

    def whole_backlog(self) -> list[Record]:
        """Returns the backlog at once, so it has to fit in memory."""
        return list(self.each_of_backlog())

    def mark_end(self) -> None:
        """Moves the mark that `caught_up` and `backlog` go by to the topic's present end."""
        # The consumer could ask too, but its request would wait behind a fetch.
        ask = partial(self._cluster.stable_ends, self._topic, list(self.positions))
        self.ends = {partition: end for partition, end in with_retries(ask).items() if end}

    def pause_only(self, partitions: set[int]) -> None:
        """No record comes from these until a later call leaves them out."""
        if partitions != self._paused:
            self._consumer.resume(
                [TopicPartition(self._topic, one) for one in self._paused - partitions]
            )
            self._consumer.pause(
                [TopicPartition(self._topic, one) for one in partitions - self._paused]
            )
            self._paused = partitions

    def commit(self, offsets: Offsets, note: str = "") -> bool:
        """Returns False if the place is not saved, and then the next call makes up for it.

        The commit names the topic, so that it is void in a new one of the same name.
        """
        known = {partition: offset for partition, offset in offsets.items() if offset >= 0}
        if not (self._group and self._identity and known):
            return True
        metadata = CommitMetadata(self._identity, models={}, note=note)
        if self._committed == (known, metadata):
            return True
        places = as_places(self._topic, known, metadata.write())
        try:
            self._consumer.commit(offsets=places, asynchronous=False)
        except KafkaException as error:
            cause = error.args[0].str()
            log.warning("Could not save the place of group %s: %s", self._group, cause)
            return False
        self._committed = (known, metadata)
        return True

    def _move_to(self, record: Record, position: int) -> None:
        partition = record.partition()
        self.positions[partition] = position
        if 0 <= (stood_at := self._overtaken_at.pop(partition, -1)) < record.offset():
            self._report_loss(partition, record.offset() - stood_at)

    def _report_loss(self, partition: int, count: int) -> None:
        message = "RECORDS LOST: %d of %s[%d] were deleted before group %s read them."
        log.error(message, count, self._topic, partition, self._group)

    def _begin(self, topic: Topic, start: Start) -> None:
        self._identity = topic.identity
        for partition in topic.partitions:
            first, end = self._readable_range(partition)
            self.ends[partition] = end
            self.positions[partition] = max(first, (start.offsets or {}).get(partition, 0))
            if start.last is not None:
                self.positions[partition] = max(first, end - start.last)
        if start.since_ms is not None:
            self._move_to_time(start.since_ms)
        if self._group:
            self._move_to_commits(self._group, topic)
        self._assign()

    def _readable_range(self, partition: int) -> tuple[int, int]:
        """The end is that of committed records, which an open transaction holds back."""
        place = TopicPartition(self._topic, partition)
        return with_retries(partial(self._consumer.get_watermark_offsets, place, REQUEST_TIMEOUT_S))

    def _move_to_time(self, since_ms: int) -> None:
        times = as_places(self._topic, dict.fromkeys(self.positions, since_ms))
        search = partial(self._consumer.offsets_for_times, times, REQUEST_TIMEOUT_S)
        for found in with_retries(search):
            end = self.ends[found.partition]
            self.positions[found.partition] = found.offset if found.offset >= 0 else end

    def _move_to_commits(self, group: str, topic: Topic) -> None:
        commits = with_retries(partial(self._cluster.commits, group, self._topic, topic.partitions))
        spans = with_retries(partial(self._cluster.spans, self._topic, topic.partitions))
        for committed in commits:
            partition = committed.partition
            resumption = resume(committed, spans[partition], topic.identity)
            if resumption.commit in (Commit.VALID, Commit.OVERTAKEN):
                self.positions[partition] = resumption.offset
                self.ends[partition] = max(self.ends[partition], resumption.offset)
                metadata = CommitMetadata.read(committed.metadata)
                self.note = (metadata and metadata.note) or self.note
            if resumption.commit is Commit.OVERTAKEN:
                self._report_loss(partition, resumption.offset - committed.offset)

    def _look_for_changes(self) -> None:
        was_connected = self._is_connected
        try:
            self._follow(self._cluster.describe(self._topic, timeout_s=2))
            self._is_connected = True
        except KafkaException:
            self._is_connected = False
        if self._is_connected != was_connected:
            log.warning(
                "Lost the broker; trying again." if was_connected else "The broker is back."
            )
        self._look_at = time.monotonic() + _LOOK_AGAIN_S

    def _follow(self, topic: Topic | None) -> None:
        if not topic:
            # The topic has been deleted, so there is no backlog to wait for.
            self.ends = {}
            return
        if self._identity and topic.identity.differs_from(self._identity):
            self.positions = {}
            self._overtaken_at = {}
            self.ends = {}
        self._identity = topic.identity
        if len(topic.partitions) > len(self.positions):
            self.positions = dict.fromkeys(topic.partitions, OFFSET_BEGINNING) | self.positions
            self._assign()

    def _assign(self) -> None:
        self._consumer.assign(as_places(self._topic, self.positions))
