"""The messages on the topics: one JSON object a record. docs/messages.md is their manual."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

SCHEMA_VERSION = 1
ID_FIELD = "id"
SYNTHETIC_FIELD = "synthetic"
ROW_FIELD = "_row"
"""In a replay for a model with no time column, the row's number stands in for the time."""
REPLAY_FIELD = "_replay"
"""It names a replay's lap, which is kept apart from any other and from live traffic."""
WARM_UP_FIELD = "_warm_up"
"""A replay's transaction with this only joins the history, and is not scored."""
FOR_HISTORY = "history"
"""A label with this source is for a transaction that was never sent to be scored."""
FROM_REPLAY = "replay"
"""A label with this source comes from a replayed table, which names every one of its frauds."""
FROM_REVIEW = "review"
"""A label with this source is a person's verdict."""
FROM_CHARGEBACK = "chargeback"
FROM_UNMATCHED = "unmatched chargeback"
"""`labels import` gives these two. With the second, Kafka had no trace of the transaction."""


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
class Token:
    """It stands for a value that must not be shown, such as a card's number."""

    token: str
    display: str | None = None


@dataclass(frozen=True)
class Label:
    transaction_id: str
    fraud: bool
    amount: float | None
    transaction_time: float | str | None
    synthetic: bool
    known_at: float | str | None = None
    """It is on the transactions' clock. Without it, the record's Kafka timestamp counts."""
    source: str | None = None
    card: Token | str | None = None
    merchant: Token | str | None = None
    fields: dict[str, Token | str | None] = field(default_factory=dict)
    """The other fields that known frauds are counted by."""
    replay: str | None = None
    by: str | None = None
    note: str | None = None
    decided_at: str | None = None
    """This is when a person gave the verdict, by the wall clock."""
    withdrawn: bool = False
    """It takes a verdict back, which leaves the transaction neither fraud nor genuine."""

    @property
    def is_review(self) -> bool:
        return self.source == FROM_REVIEW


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


# This and Alert are not frozen, since a frozen one takes three times as long to make.
@dataclass
class Reason:
    feature: str
    value: bool | float | str | None
    contribution: float
    usual: float | str | None = None
    meaning: str | None = None
    """It says in words what a derived feature measures."""


@dataclass(kw_only=True)
class Alert:
    """A worker writes every field. A reader can do without those that have a default."""

    __pydantic_config__: ClassVar[dict[str, bool]] = {"allow_inf_nan": False}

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
    carried: dict[str, bool | float | str | None] = field(default_factory=dict)
    card: Token | None = None
    merchant: str | None = None
    history: str | None = None
    """It is "complete" or "incomplete" if the model has history."""
    transacted_at: str | None = None
    trained_until: str | None = None
    """These are the transaction's time and the model's last training time, if they are dates."""
    rules: list[str] = field(default_factory=list)
    trial_rules: list[str] = field(default_factory=list)
    """These name the rules that the transaction has met: those in force, and those on trial."""
    rules_version: str | None = None
    card_history: dict[str, float | None] = field(default_factory=dict)
    """These are the card's own features before this transaction, each under its meaning."""
    fields: dict[str, Token] = field(default_factory=dict)
    replay: str | None = None
    """A label for this transaction has to repeat these two, for history to count it."""
    compared_with: ModelIdentity | None = None
    """This is the other model that scored the transaction: the shadow, or the live one."""

    @property
    def is_below_threshold(self) -> bool:
        """Only a rule can have raised such an alert."""
        return self.score < (self.threshold or 0)
