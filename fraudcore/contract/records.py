"""A record's key, value and headers, apart from its place on Kafka."""

from dataclasses import dataclass
from typing import Self

from fraudcore.contract.messages import Record

Header = tuple[str, bytes | None]

_FRAMING_BYTES = 200
_FRAMING_BYTES_PER_HEADER = 10


@dataclass(frozen=True)
class Content:
    key: bytes | None
    value: bytes | None
    headers: list[Header]

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(record.key(), record.value(), headers_of(record))

    @property
    def size(self) -> int:
        """The most bytes that a broker may count for it."""
        size = _FRAMING_BYTES + len(self.key or b"") + len(self.value or b"")
        for name, value in self.headers:
            size += _FRAMING_BYTES_PER_HEADER + len(name.encode()) + len(value or b"")
        return size


def headers_of(record: Record) -> list[Header]:
    """Returns none if one has a name that is not UTF-8, since the client then gives none."""
    try:
        return record.headers() or []
    except (SystemError, UnicodeDecodeError):
        # The client has kept a half-made list, and would hand that out next time.
        record.set_headers([])
        return []
