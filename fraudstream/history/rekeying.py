"""Copies a team's topic to ours, keyed by card. Offsets are committed only after their copies."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterator

from confluent_kafka import KafkaException

from fraudcore.contract import dead_letters
from fraudcore.contract.derived import Derived
from fraudcore.contract.messages import Record
from fraudcore.contract.schema import Schema
from fraudcore.errors import BadRecordError, RegistryError, RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.offsets import Offsets
from fraudcore.kafka.reader import Reader
from fraudcore.kafka.sender import Sender
from fraudstream.history.merging import Merge, Waiting
from stream.decode.decoders import Decoders

log = logging.getLogger(__name__)

_MOST_WAITING = 10_000
_COMMIT_EVERY_S = 1.0
_LOOK_EVERY_S = 0.1
_HELD_S = 1.0


class Rekeying:
    def __init__(
        self, cluster: Cluster, reader: Reader, decoders: Decoders, schema: Schema
    ) -> None:
        self.copied = 0
        self.without_a_card = 0
        self._reader = reader
        self._topic = cluster.kafka.topics.transactions
        self._card = str(schema.card)
        self._decoder = decoders.make(_only_card_and_time(schema))
        self._merge = Merge()
        self._dead_letters = cluster.kafka.topics.dead_letters
        self._record_limit = cluster.prepare_to_write([self._topic])
        self._dead_letter_limit = cluster.prepare_to_write([self._dead_letters])
        self._sender = Sender(cluster.kafka, self._record_limit)
        self._dead_letter_sender = Sender(cluster.kafka, self._dead_letter_limit)
        self._commit_at = 0.0
        self._look_at = 0.0
        self._seen: deque[tuple[float, float]] = deque()
        """At each look, the time and the latest timestamp that had been read by then."""
        self._settled_ms = -math.inf

    def steps(self, *, exit_at_end: bool) -> Iterator[None]:
        """Call `finish` afterwards."""
        first_ends = dict(self._reader.ends)
        while not (exit_at_end and self._has_copied(first_ends)):
            self._read()
            if time.monotonic() > self._look_at:
                self._look_at_the_end()
            behind = self._reader.behind
            for waiting in self._merge.take(behind, self._settled_ms):
                self._copy(waiting)
            self._reader.pause_only(self._merge.ahead_of_the_rest(behind, _MOST_WAITING))
            if time.monotonic() > self._commit_at:
                self._commit()
            yield

    def finish(self) -> None:
        if not self._commit():
            raise RunError(
                "The place could not be saved, so the last records will be copied again."
            )

    def _read(self) -> None:
        """A record whose card cannot be read keeps its key. A worker then says what is wrong."""
        records = self._reader.read(wait_s=_LOOK_EVERY_S)
        cards_and_times = self._cards_and_times(records)
        for record in records:
            card, its_time = cards_and_times.get(id(record), ("", -math.inf))
            self.without_a_card += not card
            self._merge.add(record, its_time, card.encode() or record.key())

    def _cards_and_times(self, records: list[Record]) -> dict[int, tuple[str, float]]:
        while True:
            try:
                batch = self._decoder.decode(records)
            except RegistryError:
                time.sleep(1)
                continue
            found = zip(batch.keys[self._card], batch.times.tolist(), strict=True)
            return dict(zip(map(id, batch.records), found, strict=True))

    def _look_at_the_end(self) -> None:
        """A producer's batches reach their partitions at different times.

        So a record is held until whatever was sent before it has had time to arrive.
        """
        now = time.monotonic()
        self._look_at = now + _LOOK_EVERY_S
        self._seen.append((now, self._merge.latest_ms))
        try:
            self._reader.mark_end()
        except KafkaException as error:
            log.warning("Waiting for the broker: %s.", error.args[0].str())
            return
        while self._seen[0][0] <= now - _HELD_S:
            _, self._settled_ms = self._seen.popleft()

    def _has_copied(self, ends: Offsets) -> bool:
        read_to = self._reader.positions
        if any(read_to[partition] < end for partition, end in ends.items()):
            return False
        next_to_copy = self._merge.least_offsets(read_to)
        return all(next_to_copy[partition] >= end for partition, end in ends.items())

    def _copy(self, waiting: Waiting) -> None:
        copy = dead_letters.with_origin_id(waiting.record, waiting.key)
        if copy.size <= self._record_limit:
            self._sender.send(self._topic, copy)
            self.copied += 1
            return
        error = BadRecordError("too_large", f"The record is too large for {self._topic}.")
        log.warning("%s It goes to %s.", error, self._dead_letters)
        for part in dead_letters.write(waiting.record, error, self._dead_letter_limit):
            self._dead_letter_sender.send(self._dead_letters, part)

    def _commit(self) -> bool:
        self._sender.confirm()
        self._dead_letter_sender.confirm()
        self._commit_at = time.monotonic() + _COMMIT_EVERY_S
        return self._reader.commit(self._merge.least_offsets(self._reader.positions))


def _only_card_and_time(schema: Schema) -> Schema:
    """Any other fault of a record is a worker's to report. The hour makes the time be read."""
    return Schema(
        features=(),
        time=schema.time,
        amount=None,
        time_style=schema.time_style,
        card=schema.card,
        derived=(Derived("hour", "hour"),),
    )
