"""Reads the dead-letters topic as whole letters, joining those that were written in parts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fraudcore.contract import dead_letters
from fraudcore.contract.dead_letters import Cause
from fraudcore.contract.messages import Record
from fraudcore.contract.records import Content
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start

_Parts = dict[int, Record]
"""One letter's parts by their numbers. A part that a crash repeated takes its twin's place."""


@dataclass(frozen=True)
class Letter:
    id: str
    cause: Cause
    content: Content
    records: list[Record]
    """The letter as it stands on the topic."""


def read_letters(cluster: Cluster, reader: Reader) -> Iterator[list[Letter]]:
    """Yields the reader's backlog a batch at a time. A letter in parts comes with its last."""
    unfinished: defaultdict[bytes | None, _Parts] = defaultdict(dict)
    for records in reader.backlog():
        letters = []
        for record in records:
            part = dead_letters.part(record)
            if part is None:
                letters.append(_letter([record], Content.of(record)))
                continue
            unfinished[record.key()][part.number] = record
            if part.is_last:
                parts = unfinished.pop(record.key())
                if len(parts) < part.count:
                    parts = _find_parts(cluster, record.key()) | parts
                letters.append(_joined(parts))
        yield letters


def _find_parts(cluster: Cluster, key: bytes | None) -> _Parts:
    """Searches the whole topic, for a reader that has resumed in the middle of a letter."""
    parts = {}
    with Reader(cluster, cluster.kafka.topics.dead_letters, Start()) as reader:
        for records in reader.backlog():
            for record in records:
                if record.key() == key and (part := dead_letters.part(record)):
                    parts[part.number] = record
    return parts


def _joined(parts: _Parts) -> Letter:
    records = [parts[number] for number in sorted(parts)]
    if content := dead_letters.join(records):
        return _letter(records, content)
    # Retention has deleted its first parts.
    letter = _letter(records, Content(key=None, value=None, headers=[]))
    return replace(letter, cause=replace(letter.cause, cut=True))


def _letter(records: list[Record], content: Content) -> Letter:
    last = records[-1]
    return Letter(dead_letters.letter_id(last), dead_letters.cause(last), content, records)
