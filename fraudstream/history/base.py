"""Writes a base: the events that every partition's history starts from."""

import secrets

import numpy as np

from fraudcore.contract.arrays import Words
from fraudcore.contract.schema import Schema
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import Sender
from models.history.events import OFFSET, partitions_of_events
from models.history.tokens import PARTITIONERS, Tokens
from stream.history.blocks import Heading, Stretch, write_blocks
from stream.history.notes import Base, Note
from stream.history.restoring import BASE_WRITER


class BaseWriter:
    """No worker reads its blocks until a note names them, so it can be cut short at any point."""

    def __init__(self, cluster: Cluster, schema: Schema, tokens: Tokens, layout: Note) -> None:
        """`layout` has the partitions, the partitioner and the epoch to write for."""
        self._topic = cluster.kafka.topics.history
        self._tokens = tokens
        self._layout = layout
        name = f"base-{secrets.token_hex(6)}"
        self._heading = Heading.of(schema, epoch=layout.epoch, log=name, writer=BASE_WRITER)
        self._counts = [0] * layout.partitions
        self._record_limit = cluster.prepare_to_write([self._topic])
        self._sender = Sender(cluster.kafka, self._record_limit)

    def add(self, events: Words) -> None:
        """While the partitioner is unknown, a card goes to the partition that each would give."""
        partitioners = [self._layout.partitioner] if self._layout.partitioner else PARTITIONERS
        count = len(self._counts)
        places = np.array(
            [partitions_of_events(events, self._tokens, one, count) for one in partitioners]
        )
        for number, first in enumerate(self._counts):
            rows = events[(places == number).any(axis=0)]
            if len(rows):
                self._counts[number] += len(rows)
                rows[:, OFFSET] = np.arange(first, self._counts[number])
                self.send(Stretch(self._heading, first, self._counts[number], rows), number)

    def send(self, stretch: Stretch, partition: int) -> None:
        keys, values = write_blocks(stretch, self._record_limit)
        self._sender.send_all(self._topic, keys, values, partition)

    def finish(self, whole_from: float | None, ends_at: float) -> Base:
        """Returns once the broker has every block."""
        self._sender.confirm()
        return Base(self._heading.log, tuple(self._counts), whole_from, ends_at)
