"""A block is a record of the history topic. It holds the events of a range of offsets.

Its key is a Heading, as JSON. Its value is rows of little-endian 64-bit words: first one with no
card, which gives the range, and then the events (models/history/events.py). All rows have one
width, so the values under one heading can be joined and read as a single matrix.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import orjson
from pydantic import TypeAdapter

from fraudcore.contract.arrays import Words
from fraudcore.contract.names import loosen
from fraudcore.contract.schema import Schema
from fraudcore.kafka.identity import TopicIdentity
from models.history.events import CARD, FIELDS, OFFSET, RUN
from stream.history.versions import FORMAT_VERSION, read_versioned

_WORD = np.dtype("<u8")
_FIRST = OFFSET
_END = RUN
_LARGEST_BLOCK_BYTES = 500_000
_FRAMING_BYTES = 200
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, kw_only=True)
class Heading:
    version: int = FORMAT_VERSION
    epoch: int
    log: str
    """The offsets count in this: the transactions topic, or else a base."""
    writer: str
    roles: tuple[str, ...]
    """The names of the card, the time and the amount. Events with other roles are of no use."""
    fields: tuple[str, ...]

    @classmethod
    def of(cls, schema: Schema, *, epoch: int, log: str, writer: str) -> Self:
        roles = tuple(loosen(name or "") for name in (schema.card, schema.time, schema.amount))
        fields = tuple(map(loosen, schema.compared))
        return cls(epoch=epoch, log=log, writer=writer, roles=roles, fields=fields)

    @property
    def width(self) -> int:
        return FIELDS + len(self.fields)


_HEADING = TypeAdapter(Heading)


@dataclass(frozen=True)
class Stretch:
    """Every event from offset `first` up to `end`. Rows with no card may stand among them."""

    heading: Heading
    first: int
    end: int
    rows: Words

    def between(self, first: int, end: int) -> "Stretch":
        first, end = max(first, self.first), min(end, self.end)
        # NumPy's own search would first copy the whole column.
        offsets = self.rows[:, OFFSET]
        rows = self.rows[bisect_left(offsets, first) : bisect_left(offsets, max(first, end))]
        return replace(self, first=first, end=end, rows=rows)

    def events(self, fields: tuple[str, ...]) -> Iterator[Words]:
        """Yields them with these fields. One that was not saved is empty."""
        for start in range(0, len(self.rows), _ROWS_AT_ONCE):
            rows = self.rows[start : start + _ROWS_AT_ONCE]
            rows = rows[rows[:, CARD] != 0].astype(np.uint64, copy=False)
            if fields == self.heading.fields:
                yield rows
                continue
            events = np.zeros((len(rows), FIELDS + len(fields)), np.uint64)
            events[:, :FIELDS] = rows[:, :FIELDS]
            for place, name in enumerate(self.heading.fields):
                if name in fields:
                    events[:, FIELDS + fields.index(name)] = rows[:, FIELDS + place]
            yield events


def log_of(topic: TopicIdentity) -> str:
    return f"{topic.name}/{topic.topic_id}"


def write_blocks(stretch: Stretch, record_limit: int) -> tuple[list[bytes], list[bytes]]:
    """Returns their keys and their values. A stretch with no event still gets one block."""
    key = orjson.dumps(stretch.heading)
    width = stretch.heading.width
    room = min(record_limit - len(key) - _FRAMING_BYTES, _LARGEST_BLOCK_BYTES)
    rows_each = max(1, room // (width * _WORD.itemsize) - 1)
    events = stretch.rows[stretch.rows[:, CARD] != 0]
    parts = [events[start : start + rows_each] for start in range(0, len(events) or 1, rows_each)]
    firsts = [stretch.first, *(int(part[0, OFFSET]) for part in parts[1:])]
    values = []
    for part, first, end in zip(parts, firsts, [*firsts[1:], stretch.end], strict=True):
        head = np.zeros(width, _WORD)
        head[[_FIRST, _END]] = first, end
        values.append(head.tobytes() + part.astype(_WORD, copy=False).tobytes())
    return [key] * len(values), values


def read_heading(key: bytes | None) -> Heading | None:
    """Returns None for a record that is no block."""
    return read_versioned(_HEADING, key)


def are_whole_rows(heading: Heading, values: bytes) -> bool:
    return len(values) % (heading.width * _WORD.itemsize) == 0


def read_stretches(heading: Heading, values: bytearray) -> list[Stretch]:
    """Joins blocks that follow on from each other. The result is in the order of writing."""
    rows = np.frombuffer(values, _WORD).reshape(-1, heading.width)
    heads = np.flatnonzero(rows[:, CARD] == 0)
    if not len(heads):
        return []
    firsts, ends = rows[heads, _FIRST], rows[heads, _END]
    breaks = (np.flatnonzero(firsts[1:] != ends[:-1]) + 1).tolist()
    places = np.append(heads, len(rows))
    return [
        Stretch(
            heading, int(firsts[start]), int(ends[stop - 1]), rows[places[start] : places[stop]]
        )
        for start, stop in zip([0, *breaks], [*breaks, len(heads)], strict=True)
    ]
