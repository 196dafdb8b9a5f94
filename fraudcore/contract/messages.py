"""The messages on the topics: one JSON object a record. docs/messages.md is their manual."""

from dataclasses import dataclass, field
from typing import Any, Protocol

SCHEMA_VERSION = 1
ID_FIELD = "id"
SYNTHETIC_FIELD = "synthetic"
ROW_FIELD = "_row"
"""In a replay for a model with no time column, the row's number stands in for the time."""


class Record(Protocol):
    """A Kafka record that has been consumed: confluent-kafka's Message, with nothing unset."""

    def topic(self) -> str: ...
    def partition(self) -> int: ...
    def offset(self) -> int: ...
    def timestamp(self) -> tuple[int, int]: ...
    def key(self) -> bytes | None: ...
    def value(self) -> bytes | None: ...
    def headers(self) -> list[tuple[str, bytes | None]] | None: ...
    def set_headers(self, headers: list[tuple[str, bytes | None]]) -> None: ...
    def error(self) -> Any: ...


@dataclass(frozen=True)
class Label:
    transaction_id: str
    fraud: bool
    amount: float | None
    transaction_time: float | str | None
    synthetic: bool


@dataclass(frozen=True)
class Origin:
    """Where a record stands on Kafka."""

    topic: str
    partition: int
    offset: int
    timestamp: int
    """Kafka's, in milliseconds since 1970."""

    @classmethod
    def of(cls, record: Record) -> "Origin":
        _, timestamp = record.timestamp()
        return cls(record.topic(), record.partition(), record.offset(), timestamp)


@dataclass(frozen=True)
class ModelIdentity:
    """How alerts, scores and commits name a model."""

    name: str
    hash: str
    last_training_time: float | None = None


@dataclass(frozen=True)
class Reason:
    feature: str
    value: float | str | None
    contribution: float


@dataclass(frozen=True, kw_only=True)
class Alert:
    """A worker writes every field. A reader can do without those that have a default."""

    schema_version: int = SCHEMA_VERSION
    transaction_id: str
    score: float
    threshold: float | None = None
    model: ModelIdentity
    amount: float | None
    transaction_time: float | str | None = None
    scored_at: str
    source: Origin | None = None
    reasons: list[Reason] = field(default_factory=list)
    synthetic: bool = False
    carried: dict[str, float | str | None] = field(default_factory=dict)
