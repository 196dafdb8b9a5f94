"""Reads a whole topic without joining a group, so it never takes records from anyone else."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar, cast

from confluent_kafka import (
    OFFSET_BEGINNING,
    KafkaError,
    KafkaException,
    TopicPartition,
)

from fraudcore.contract.messages import Record
from fraudcore.kafka.cluster import REQUEST_TIMEOUT_S, Cluster, missing_acl
from fraudcore.kafka.fetching import open_consumer, require_readable, take

log = logging.getLogger(__name__)

_LOOK_AGAIN_S = 1.0
_T = TypeVar("_T")


@dataclass(frozen=True)
class Start:
    """Where to begin in each partition: by default, at its first record."""

    last: int | None = None
    """This many offsets before the end."""
    since_ms: int | None = None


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
        self._cluster, self._topic, self._group = cluster, topic, group
        # The client insists on a group's name, but without `group` it is never used.
        settings = {"group.id": group or "fraudstream-reader", "auto.offset.reset": "earliest"}
        self._consumer = open_consumer(cluster, settings)
        self._topic_id: str | None = None
        self.positions: dict[int, int] = {}
        self._uncommitted = False
        self._ends: dict[int, int] = {}
        self._look_at = math.inf if fixed else 0.0
        self.connected = True
        if found := cluster.describe(topic):
            self._topic_id = found.id
            self._begin(found.partitions, start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    @property
    def exists(self) -> bool:
        return self._topic_id is not None

    @property
    def caught_up(self) -> bool:
        """Whether it has read all that the topic held when this reader was made."""
        return all(self.positions[partition] >= end for partition, end in self._ends.items())

    def read(self, wait_s: float = 0.2, limit: int = 2000) -> list[Record]:
        if time.monotonic() > self._look_at:
            self._look_for_partitions()
        records = []
        for record in cast(list[Record], take(self._consumer, limit, wait_s)):
            error = record.error()
            if error is None:
                records.append(record)
                self.positions[record.partition()] = record.offset() + 1
            elif error.code() == KafkaError._PARTITION_EOF:
                self.positions[record.partition()] = record.offset()
            elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise missing_acl("Read", f"topic {self._topic}")
            else:
                require_readable(self._topic, error)
        self._uncommitted |= bool(records)
        return records

    def backlog(self) -> Iterator[list[Record]]:
        """Yields what the topic held when this reader was made, and nothing written since."""
        while not self.caught_up:
            records = self.read()
            self.positions = {p: min(at, self._ends.get(p, 0)) for p, at in self.positions.items()}
            yield [r for r in records if r.offset() < self._ends.get(r.partition(), 0)]

    def mark_end(self) -> None:
        """Moves the mark that `caught_up` and `backlog` go by to the topic's present end."""
        for partition in self.positions:
            place = TopicPartition(self._topic, partition)
            self._ends[partition] = with_retries(self._consumer.get_watermark_offsets, place)[1]

    def commit(self) -> bool:
        """Marks all that was read as done. If it fails, the next call makes up for it."""
        if not (self._group and self._uncommitted):
            return True
        offsets = [
            TopicPartition(self._topic, p, at) for p, at in self.positions.items() if at >= 0
        ]
        try:
            self._consumer.commit(offsets=offsets, asynchronous=False)
            self._uncommitted = False
        except KafkaException as error:
            log.warning(
                "Could not save the place of group %s: %s", self._group, error.args[0].str()
            )
        return not self._uncommitted

    def _begin(self, partitions: list[int], start: Start) -> None:
        places = [TopicPartition(self._topic, partition) for partition in partitions]
        lows = {}
        for place in places:
            low, high = with_retries(self._consumer.get_watermark_offsets, place)
            lows[place.partition], self._ends[place.partition] = low, high
            self.positions[place.partition] = (
                low if start.last is None else max(low, high - start.last)
            )
        if start.since_ms is not None:
            times = [TopicPartition(self._topic, p, start.since_ms) for p in partitions]
            for found in with_retries(self._consumer.offsets_for_times, times):
                end = self._ends[found.partition]
                self.positions[found.partition] = found.offset if found.offset >= 0 else end
        if self._group:
            for saved in with_retries(self._consumer.committed, places):
                if 0 <= saved.offset <= self._ends[saved.partition]:
                    self.positions[saved.partition] = max(saved.offset, lows[saved.partition])
                if 0 <= saved.offset < lows[saved.partition]:
                    log.error(
                        "RECORDS LOST: %d of %s[%d] were deleted before group %s read them.",
                        *(lows[saved.partition] - saved.offset, self._topic),
                        *(saved.partition, self._group),
                    )
        self._assign()

    def _look_for_partitions(self) -> None:
        connected = False
        with suppress(KafkaException):
            found = self._cluster.describe(self._topic, timeout_s=2)
            connected = True
            if not found:
                self._ends = {}  # deleted, so there is no backlog to wait for
            elif found.id != self._topic_id:
                self._topic_id, self.positions, self._ends = found.id, {}, {}
            if found and len(found.partitions) > len(self.positions):
                self.positions = dict.fromkeys(found.partitions, OFFSET_BEGINNING) | self.positions
                self._assign()
        if connected != self.connected:
            log.warning("The broker is back." if connected else "Lost the broker; trying again.")
        self.connected = connected
        self._look_at = time.monotonic() + _LOOK_AGAIN_S

    def _assign(self) -> None:
        self._consumer.assign(
            [TopicPartition(self._topic, *place) for place in self.positions.items()]
        )


def with_retries(call: Callable[..., _T], argument: object) -> _T:
    """Retries a request while leaders and coordinators settle, as they do on a new topic."""
    deadline = time.monotonic() + REQUEST_TIMEOUT_S
    while True:
        try:
            return call(argument, timeout=REQUEST_TIMEOUT_S)
        except KafkaException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
