"""One model's card history, over the partitions that this worker has been given."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Words
from fraudcore.contract.schema import Schema
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.sender import Sender
from models.history.cards import Outcomes
from models.history.events import OFFSET
from models.history.plans import Plan
from stream.consume.starts import Starts
from stream.history.blocks import Heading, log_of, write_blocks
from stream.history.notes import Note
from stream.history.opening import HistoryAccess
from stream.history.partition import Partition, stretches_of_one_value
from stream.history.restoring import Restore, RestorePoint
from stream.history.saved import SavedHistory, block_consumer


@dataclass(frozen=True)
class RestoreProgress:
    """A step of a restore."""

    share: float = 0.0
    """The share of the blocks that it has just read."""
    events: int = 0
    """The events that it has just put back."""
    labels: int = 0


class SavedCards:
    def __init__(
        self, cluster: Cluster, opened: HistoryAccess, schema: Schema, writer: str
    ) -> None:
        self.partitions: dict[int, Partition] = {}
        self._cluster = cluster
        self._opened = opened
        self._schema = schema
        self._writer = writer
        self._restored_under = opened.notes.latest

    @property
    def is_outdated(self) -> bool:
        """Whether `history load` or `history move` has run since the last restore."""
        return _origins(self._restored_under) != _origins(self._opened.notes.latest)

    def restore(self, starts: Starts) -> Iterator[RestoreProgress]:
        """It may be given up at any step. A partition that was finished is not restored again."""
        if self.is_outdated:
            self.partitions = {}
        note = self._restored_under = self._opened.notes.latest
        source = log_of(starts.topic)
        heading = Heading.of(self._schema, epoch=note.epoch, log=source, writer=self._writer)
        self.partitions = {
            number: partition
            for number, partition in self.partitions.items()
            if partition.heading == heading and _can_go_on(partition, number, starts)
        }
        missing = [number for number in starts.offsets if number not in self.partitions]
        topic = self._cluster.kafka.topics.history
        self._cluster.partitions(topic)
        spans = self._cluster.spans(topic, missing)
        blocks = sum(span.end - span.first for span in spans.values())
        resumptions = self._resumptions(starts, missing)
        with block_consumer(self._cluster) as consumer:
            for number in missing:
                saved = SavedHistory(heading)
                for read in saved.read(consumer, topic, number, spans[number]):
                    yield RestoreProgress(share=read / blocks)
                partition = Partition(self._schema, heading)
                restore = Restore(partition, number, saved, note, self._opened.tokens)
                for events in restore.steps(resumptions[number]):
                    yield RestoreProgress(events=len(events))
                self.partitions[number] = partition
                # Its blocks would otherwise stay in memory beside those of the next partition.
                del restore

    def add(
        self, numbers: Words, events: Words, plan: Plan, table: Floats
    ) -> tuple[Flags, Outcomes]:
        """`numbers` are the events' partitions. Returns whether each had its whole history."""
        order = np.argsort(numbers, kind="stable")
        sorted_numbers, sorted_events, measures = numbers[order], events[order], table[order]
        is_whole = np.ones(len(events), bool)
        outcomes = Outcomes.blank(len(events))
        for part in stretches_of_one_value(sorted_numbers):
            partition = self.partitions[int(sorted_numbers[part.start])]
            # Records that are read again for another model's sake are known here already.
            known = int(sorted_events[part, OFFSET].searchsorted(partition.next_offset))
            new = slice(part.start + known, part.stop)
            is_whole[new] = partition.add(sorted_events[new], plan, measures[new], outcomes[new])
        is_whole &= ~outcomes.reaches_forgotten

        as_they_came = np.argsort(order, kind="stable")
        table[:] = measures[as_they_came]
        return is_whole[as_they_came], Outcomes(outcomes.table[as_they_came])

    def advance(self, ends: Offsets) -> None:
        for number, end in ends.items():
            partition = self.partitions[number]
            partition.next_offset = max(partition.next_offset, end)

    @property
    def has_unsaved(self) -> bool:
        return any(partition.has_unsaved for partition in self.partitions.values())

    def save(self, sender: Sender, record_limit: int) -> None:
        topic = self._cluster.kafka.topics.history
        for number, partition in self.partitions.items():
            if partition.has_unsaved:
                keys, values = write_blocks(partition.take_unsaved(), record_limit)
                sender.send_all(topic, keys, values, number)

    def _resumptions(self, starts: Starts, numbers: list[int]) -> dict[int, RestorePoint]:
        """Transactions that were sent longer ago than history is kept are not worth reading."""
        behind = [number for number in numbers if starts.offsets[number] > starts.firsts[number]]
        oldest_ms = max(0, round(1000 * (time.time() - self._schema.keep_s)))
        recent = self._cluster.offsets_at(
            self._cluster.kafka.topics.transactions, behind, oldest_ms
        )
        resumptions = {}
        for number in numbers:
            offset = starts.offsets[number]
            resumptions[number] = RestorePoint(offset, min(offset, recent.get(number, offset)))
        return resumptions


def _origins(note: Note) -> tuple[object, ...]:
    return note.epoch, note.base


def _can_go_on(partition: Partition, number: int, starts: Starts) -> bool:
    """One that is ahead of the group holds transactions that are yet to be scored."""
    if number not in starts.offsets:
        return False
    return starts.firsts[number] <= partition.next_offset <= starts.offsets[number]
