"""A dead letter is the refused record itself, with headers for its origin and the cause."""

from dataclasses import dataclass

from fraudcore.contract.messages import Origin, Record
from fraudcore.errors import BadRecordError

Header = tuple[str, bytes | None]

_CONNECT = "__connect.errors."
_REASON = "fraudstream.reason"
_CUT = "fraudstream.cut"
_ORIGIN_ID = "fraudstream.origin_id"
_KEPT_WHEN_CUT = 256
_FRAMING_BYTES = 200
_FRAMING_BYTES_PER_HEADER = 10


@dataclass(frozen=True)
class Letter:
    key: bytes | None
    value: bytes | None
    headers: list[Header]


@dataclass(frozen=True)
class Cause:
    origin: str
    reason: str
    message: str
    cut: bool


def origin_id(record: Record) -> str:
    """The id of a transaction that brings none. A resubmitted one keeps the id it first had."""
    if kept := dict(_headers(record)).get(_ORIGIN_ID):
        return kept[: _KEPT_WHEN_CUT * 2].decode(errors="replace")
    source = Origin.of(record)
    return f"{source.topic}-{source.partition}-{source.offset}-{source.timestamp}"


def write(record: Record, error: BadRecordError, record_limit: int) -> Letter:
    """Keeps only the start of a record that would not fit `record_limit` with these headers."""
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
    own = [header for header in _headers(record) if header[0] != _ORIGIN_ID]
    whole = Letter(record.key(), record.value(), own + added)
    if size(whole) <= record_limit:
        return whole
    key, value = (part and part[:_KEPT_WHEN_CUT] for part in (whole.key, whole.value))
    return Letter(key, value, [*added, (_CUT, b"true")])


def cause(letter: Record) -> Cause:
    text = {name: (value or b"").decode(errors="replace") for name, value in _headers(letter)}
    topic, partition, offset, message = (
        text.get(_CONNECT + name, "")
        for name in ("topic", "partition", "offset", "exception.message")
    )
    return Cause(f"{topic}[{partition}]@{offset}", text.get(_REASON, ""), message, _CUT in text)


def restore(letter: Record) -> Letter:
    """The record as it first arrived, plus the header that keeps its id."""
    headers = [
        (name, value)
        for name, value in _headers(letter)
        if not name.startswith(_CONNECT) and name != _REASON
    ]
    return Letter(letter.key(), letter.value(), headers)


def size(letter: Letter) -> int:
    """In bytes, at most, as a broker counts them."""
    headers = sum(
        len(name.encode()) + len(value or b"") + _FRAMING_BYTES_PER_HEADER
        for name, value in letter.headers
    )
    return _FRAMING_BYTES + len(letter.key or b"") + len(letter.value or b"") + headers


def _headers(record: Record) -> list[Header]:
    """None of them if one has a name that is not UTF-8, since the client then gives none."""
    try:
        return record.headers() or []
    except (SystemError, UnicodeDecodeError):
        record.set_headers([])  # it has kept a half-made list, and would hand that out next time
        return []
