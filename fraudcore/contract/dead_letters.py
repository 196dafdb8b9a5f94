"""A dead letter is the refused record itself, with headers for its origin and the cause.

A record that would not fit the topic is packed as JSON, and written in numbered parts.
"""

import base64
import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from fraudcore.contract.messages import Record
from fraudcore.contract.records import Content, Header, headers_of
from fraudcore.errors import BadRecordError

_CONNECT = "__connect.errors."
_REASON = "fraudstream.reason"
_ORIGIN_ID = "fraudstream.origin_id"
_RESUBMITTED_FROM = "fraudstream.resubmitted_from"
_LETTER_ID = "fraudstream.letter_id"
_PART = "fraudstream.part"
_CUT = "fraudstream.cut"
_LONGEST_ORIGIN_ID = 512
_SMALLEST_PART_BYTES = 100
_PART_OVERHEAD_BYTES = 150


@dataclass(frozen=True)
class Cause:
    origin: str
    reason: str
    message: str
    cut: bool
    """Whether only some of the record is there. 0.1.0 kept only the start of a large one."""


@dataclass(frozen=True)
class Part:
    number: int
    count: int

    @property
    def is_last(self) -> bool:
        return self.number == self.count


def origin_id(record: Record) -> str:
    """The id of a transaction that brings none. A resubmitted one keeps the id it first had."""
    headers = headers_of(record)
    if headers and (kept := dict(headers).get(_ORIGIN_ID)):
        return kept[:_LONGEST_ORIGIN_ID].decode(errors="replace")
    return place_id(record)


def with_origin_id(record: Record, key: bytes | None) -> Content:
    """Returns a copy that keeps this record's id on another topic, however often it is made."""
    headers = [(name, value) for name, value in headers_of(record) if name != _ORIGIN_ID]
    headers.append((_ORIGIN_ID, origin_id(record).encode()))
    return Content(key, record.value(), headers)


def place_id(record: Record) -> str:
    """Names a record by its place. The timestamp tells it from one in an earlier topic."""
    _, timestamp = record.timestamp()
    return f"{record.topic()}-{record.partition()}-{record.offset()}-{timestamp}"


def letter_id(letter: Record) -> str:
    """A letter is named by its place, and a copy of it keeps that name."""
    if kept := dict(headers_of(letter)).get(_LETTER_ID):
        return kept.decode(errors="replace")
    return place_id(letter)


def copy(letter: Record, its_id: str) -> Content:
    headers = [(name, value) for name, value in headers_of(letter) if name != _LETTER_ID]
    return Content(letter.key(), letter.value(), [*headers, (_LETTER_ID, its_id.encode())])


def write(record: Record, error: BadRecordError, record_limit: int) -> list[Content]:
    """Returns the letter, or its parts in the order in which they have to be sent."""
    about = {
        _CONNECT + "topic": record.topic(),
        _CONNECT + "partition": record.partition(),
        _CONNECT + "offset": record.offset(),
        _CONNECT + "stage": "VALUE_CONVERTER",
        _CONNECT + "exception.class.name": type(error).__name__,
        _CONNECT + "exception.message": error,
        _REASON: error.reason,
        _ORIGIN_ID: origin_id(record),
    }
    added: list[Header] = [(name, str(value).encode()) for name, value in about.items()]
    ours = (_ORIGIN_ID, _RESUBMITTED_FROM, _LETTER_ID, _PART, _CUT)
    original = [(name, value) for name, value in headers_of(record) if name not in ours]
    letter = Content(record.key(), record.value(), original + added)
    if letter.size <= record_limit:
        return [letter]
    return _split(letter, added, record_limit)


def cause(letter: Record) -> Cause:
    text = {name: (value or b"").decode(errors="replace") for name, value in headers_of(letter)}
    topic = text.get(_CONNECT + "topic", "")
    partition = text.get(_CONNECT + "partition", "")
    offset = text.get(_CONNECT + "offset", "")
    return Cause(
        origin=f"{topic}[{partition}]@{offset}",
        reason=text.get(_REASON, ""),
        message=text.get(_CONNECT + "exception.message", ""),
        cut=_CUT in text,
    )


def part(letter: Record) -> Part | None:
    """Returns None for a letter that is in one piece."""
    header = dict(headers_of(letter)).get(_PART) or b""
    if numbers := re.fullmatch(rb"(\d{1,9})/(\d{1,9})", header):
        return Part(number=int(numbers[1]), count=int(numbers[2]))
    return None


def join(parts: Sequence[Record]) -> Content | None:
    """Returns the letter that these parts make in this order, or None if they make none."""
    packed = b"".join(one.value() or b"" for one in parts)
    if parts[0].key() != _key_of_parts(packed, len(parts)):
        return None
    fields = json.loads(packed)
    headers = [(name, _from_text(value)) for name, value in fields["headers"]]
    return Content(_from_text(fields["key"]), _from_text(fields["value"]), headers)


def restore(letter: Content, its_id: str) -> Content:
    """Returns the record as it first arrived, with headers for its id and for this letter's."""
    headers = [
        (name, value)
        for name, value in letter.headers
        if not name.startswith(_CONNECT) and name not in (_REASON, _LETTER_ID)
    ]
    headers.append((_RESUBMITTED_FROM, its_id.encode()))
    return Content(letter.key, letter.value, headers)


def resubmitted_from(transaction: Record) -> str | None:
    """Returns the id of the letter that this record was restored from, if it was."""
    header = dict(headers_of(transaction)).get(_RESUBMITTED_FROM)
    return header.decode(errors="replace") if header else None


def _split(letter: Content, about: list[Header], record_limit: int) -> list[Content]:
    """All parts have one key, so they go to one partition and stay in order."""
    fields = {
        "key": _as_text(letter.key),
        "value": _as_text(letter.value),
        "headers": [[name, _as_text(value)] for name, value in letter.headers],
    }
    packed = json.dumps(fields).encode()
    room = record_limit - Content(None, None, about).size - _PART_OVERHEAD_BYTES
    count = math.ceil(len(packed) / max(room, _SMALLEST_PART_BYTES))
    part_bytes = math.ceil(len(packed) / count)
    key = _key_of_parts(packed, count)
    parts = []
    for index in range(count):
        piece = packed[index * part_bytes : (index + 1) * part_bytes]
        numbering = (_PART, f"{index + 1}/{count}".encode())
        parts.append(Content(key, piece, [*about, numbering]))
    return parts


def _key_of_parts(packed: bytes, count: int) -> bytes:
    return f"{hashlib.sha256(packed).hexdigest()}-{count}".encode()


def _as_text(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def _from_text(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text)
