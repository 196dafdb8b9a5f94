"""Reads one partition's blocks back, and chooses among those that cover the same offsets."""

import logging
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import methodcaller
from typing import cast

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from fraudcore.contract.messages import Record
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.errors import missing_acl
from fraudcore.kafka.fetching import open_consumer, require_readable, take
from fraudcore.kafka.offsets import Span
from stream.history.blocks import Heading, Stretch, are_whole_rows, read_heading, read_stretches

log = logging.getLogger(__name__)

_READING = {"group.id": "fraudstream-reader", "auto.offset.reset": "earliest"}
_IN_BULK = {
    "fetch.wait.max.ms": 5,
    "max.partition.fetch.bytes": 2_000_000,
    # Whatever is queued gets copied twice on its way in, so the queue is kept short.
    "queued.max.messages.kbytes": 2048,
}
_BLOCKS_AT_ONCE = 2000


def block_consumer(cluster: Cluster) -> closing[Consumer]:
    """Use one for every partition, since the worker keeps the memory of each that it closes."""
    return closing(open_consumer(cluster, _READING, _IN_BULK))


class SavedHistory:
    """Call `read` to its end, and then `stretches`."""

    def __init__(self, wanted: Heading) -> None:
        """`wanted` is the heading that this worker would write."""
        self._wanted = wanted
        self._values: dict[Heading, bytearray] = {}
        """The heading that was written last comes last."""
        self._headings: dict[bytes | None, Heading | None] = {}
        self._strays = 0

    def read(self, consumer: Consumer, topic: str, partition: int, span: Span) -> Iterator[int]:
        """Yields how many offsets each fetch has got through. It waits out an open transaction."""
        position = span.first
        if position == span.end:
            return
        consumer.assign([TopicPartition(topic, partition, position)])
        while position < span.end:
            messages = take(consumer, _BLOCKS_AT_ONCE, wait_s=0.1)
            reached = _position_after(cast(list[Record], messages), topic) or position
            self.add([message for message in messages if not message.error()])
            yield min(reached, span.end) - position
            position = reached
        consumer.unassign()
        if self._strays:
            log.warning("%s[%d] holds records that are not history blocks.", topic, partition)

    def add(self, blocks: list[Message]) -> None:
        """A quiet feed leaves a block for nearly every event, so no Python runs for each one."""
        for key, alike in groupby(blocks, Message.key):
            if key not in self._headings:
                self._headings[key] = read_heading(key)
            heading = self._headings[key]
            values = b"".join(filter(None, map(Message.value, alike)))
            if heading is None or not are_whole_rows(heading, values):
                self._strays += 1
            elif (heading.epoch, heading.roles) == (self._wanted.epoch, self._wanted.roles):
                joined = self._values.pop(heading, bytearray())
                joined += values
                self._values[heading] = joined

    def stretches(self) -> dict[str, list[Stretch]]:
        """For each log, gives stretches that do not overlap, in the order of their offsets.

        Records are read again after a crash or a reset, and then their events are saved again.
        Blocks with every wanted field stand over others, then this writer's, and then the later.
        """
        by_log: dict[str, list[Stretch]] = {heading.log: [] for heading in self._values}
        for heading in sorted(self._values, key=self._standing):
            for stretch in read_stretches(heading, self._values[heading]):
                by_log[heading.log] = _lay_over(by_log[heading.log], stretch)
        return by_log

    def has_every_field(self, heading: Heading) -> bool:
        return set(self._wanted.fields) <= set(heading.fields)

    def _standing(self, heading: Heading) -> tuple[bool, bool]:
        return self.has_every_field(heading), heading.writer == self._wanted.writer


def _position_after(messages: list[Record], topic: str) -> int | None:
    position = None
    if messages and not messages[-1].error():
        position = messages[-1].offset() + 1
    for event in filter(methodcaller("error"), messages):
        error = event.error()
        if error.code() == KafkaError._PARTITION_EOF:
            position = max(position or 0, event.offset())
        elif error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            raise missing_acl("Read", f"topic {topic}")
        else:
            require_readable(topic, error)
    return position


def _lay_over(stretches: list[Stretch], top: Stretch) -> list[Stretch]:
    before = [one.between(one.first, top.first) for one in stretches if one.first < top.first]
    after = [one.between(top.end, one.end) for one in stretches if one.end > top.end]
    return [*before, top, *after] if top.first < top.end else stretches
