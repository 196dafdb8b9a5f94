"""What every worker has to agree on about the history. It is kept in a topic of its own.

Each note states all of it, under the next number. If two have one number, the first stands.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import orjson
from pydantic import TypeAdapter

from fraudcore.contract.messages import Record
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.sender import Sender
from stream.history.versions import FORMAT_VERSION, read_versioned

Partitioner = Literal["murmur2", "crc32"]


@dataclass(frozen=True)
class Base:
    """The events that `history load` or `history move` wrote. They come before the stream's."""

    name: str
    counts: tuple[int, ...]
    """The number of its events in each partition."""
    whole_from: float | None
    """It has every transaction from this time on. None means that this is not known."""
    ends_at: float
    """This is its last time. The stream has to take up from about there."""


@dataclass(frozen=True, kw_only=True)
class Note:
    version: int = FORMAT_VERSION
    number: int = 1
    secret: str
    """This is only the secret's fingerprint."""
    partitions: int
    partitioner: Partitioner | None = None
    """It is None until a transaction has shown which one the producers use."""
    epoch: int = 0
    """Each move starts another. Blocks of an earlier one are in the wrong partitions."""
    base: Base | None = None


_NOTE = TypeAdapter(Note)


class Notes:
    def __init__(self, cluster: Cluster, first: Note) -> None:
        """`first` is written if there is none yet."""
        self._cluster = cluster
        self._topic = cluster.kafka.topics.history_notes
        self._reader = Reader(cluster, self._topic, Start(), fixed=True)
        self.latest = replace(first, number=0)
        self.catch_up()
        if self.latest.number == 0:
            self.change()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def poll(self, wait_s: float = 0) -> None:
        self.latest = latest_note(self.latest, self._reader.read(wait_s)) or self.latest

    def catch_up(self) -> None:
        self._reader.mark_end()
        while not self._reader.caught_up:
            self.poll(wait_s=0.1)

    def change(self, **changes: Any) -> bool:
        """Returns False if another process has changed something else first."""
        note = replace(self.latest, number=self.latest.number + 1, **changes)
        sender = Sender(self._cluster.kafka, self._cluster.prepare_to_write([self._topic]))
        sender.send_all(self._topic, [b"note"], [orjson.dumps(note)], partition=0)
        sender.confirm()
        self.catch_up()
        return self.latest == note


def latest_note(earlier: Note | None, records: list[Record]) -> Note | None:
    for record in records:
        note = read_versioned(_NOTE, record.value())
        if note and note.number == (earlier.number if earlier else 0) + 1:
            earlier = note
    return earlier


def read_latest_note(cluster: Cluster) -> Note | None:
    with Reader(cluster, cluster.kafka.topics.history_notes, Start()) as reader:
        return latest_note(None, reader.whole_backlog())


def require_secret(cluster: Cluster, note: Note, fingerprint: str) -> None:
    if note.secret != fingerprint:
        topics = cluster.kafka.topics
        raise SetupError(
            "The history was saved under another secret. Give every command the same "
            f"--history-secret, or none. If the secret is lost, delete the topics {topics.history} "
            f"and {topics.history_notes}, and run `fraudstream history load`."
        )


def require_partitions(cluster: Cluster, note: Note, count: int | None = None) -> None:
    """`count` is the feed's number of partitions. Without it, the broker is asked."""
    if count is None:
        count = len(cluster.partitions(cluster.kafka.topics.transactions))
    if count != note.partitions:
        raise SetupError(
            f"{cluster.kafka.topics.transactions} has {count} partitions, and the cards' history "
            f"is laid out for {note.partitions}. Stop every worker, and run "
            "`fraudstream history move` with their --model."
        )
