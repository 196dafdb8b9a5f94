"""How to reach the cluster, and the names of the topics on it."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from confluent_kafka import KafkaException

from fraudcore.errors import SetupError
from fraudcore.kafka.client_log import client_log
from fraudcore.kafka.logins import refuse_unsupported_login
from fraudcore.loopback import is_loopback

DEFAULT_BROKER = "localhost:9092"
DEFAULT_PREFIX = "fraud."

# Properties that we hand to a worker end in this, since a certificate has line breaks in it.
_ENTRY_END = "\0"

_REGISTRY_PREFIX = "schema.registry."

_Client = TypeVar("_Client")

# Properties that the guarantee rests on, each with the values that leave it whole.
_GUARDED: dict[str, tuple[str, ...]] = {
    "acks": ("all", "-1"),
    "request.required.acks": ("all", "-1"),
    "allow.auto.create.topics": ("false",),
    "auto.commit.enable": ("false",),
    "enable.auto.commit": ("false",),
    "enable.idempotence": ("true",),
    "isolation.level": ("read_committed",),
    "auto.offset.reset": ("earliest", "smallest", "beginning"),
    "group.protocol": ("classic",),
    "partition.assignment.strategy": ("range", "range,roundrobin"),
    "delivery.report.only.error": (),
    "enable.partition.eof": (),
    "group.id": (),
    "transactional.id": (),
}


@dataclass(frozen=True)
class Topics:
    prefix: str = DEFAULT_PREFIX
    feed: str | None = None
    """A team's own topic, which is read in place of ours."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z0-9._-]{0,200}", self.prefix):
            raise SetupError("--topic-prefix may hold only letters, digits, '.', '_' and '-'.")
        if self.all.count(self.transactions) > 1:
            raise SetupError(f"The --feed file's topic cannot be {self.feed}, which is an output.")

    @property
    def transactions(self) -> str:
        return self.feed or self.prefix + "transactions"

    @property
    def has_own_feed(self) -> bool:
        return self.transactions != self.prefix + "transactions"

    @property
    def labels(self) -> str:
        return self.prefix + "labels"

    @property
    def alerts(self) -> str:
        return self.prefix + "alerts"

    @property
    def shadow_alerts(self) -> str:
        return self.prefix + "shadow-alerts"

    @property
    def suppressed_alerts(self) -> str:
        return self.prefix + "suppressed-alerts"

    @property
    def trial_alerts(self) -> str:
        return self.prefix + "trial-alerts"

    @property
    def of_rules(self) -> list[str]:
        return [self.suppressed_alerts, self.trial_alerts]

    @property
    def of_cases(self) -> list[str]:
        """The dashboard's index is made from these."""
        return [self.labels, self.alerts, self.shadow_alerts, self.suppressed_alerts]

    @property
    def undelivered_alerts(self) -> str:
        return self.prefix + "undelivered-alerts"

    @property
    def scores(self) -> str:
        return self.prefix + "scores"

    @property
    def dead_letters(self) -> str:
        return self.prefix + "dead-letters"

    @property
    def history(self) -> str:
        return self.prefix + "history"

    @property
    def history_notes(self) -> str:
        return self.prefix + "history-notes"

    @property
    def history_secret(self) -> str:
        return self.prefix + "history-secret"

    @property
    def all(self) -> list[str]:
        outputs = [self.alerts, self.shadow_alerts, self.scores, self.dead_letters]
        outputs += [*self.of_rules, self.undelivered_alerts]
        of_history = [self.history, self.history_notes, self.history_secret]
        return [self.transactions, self.labels, *outputs, *of_history]

    @property
    def workers_group(self) -> str:
        return self.prefix + "workers"


@dataclass(frozen=True)
class Kafka:
    broker: str = DEFAULT_BROKER
    topics: Topics = field(default_factory=Topics)
    properties: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The user's librdkafka properties. They may hold secrets."""
    registry: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The properties of Schema Registry's client. They may hold secrets too."""
    history_secret: Path | None = None
    """A file that holds it. Without one, it is shared through its topic."""
    broker_was_given: bool = False
    prefix_was_given: bool = False

    def client(
        self,
        kind: Callable[[dict[str, Any]], _Client],
        required: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
    ) -> _Client:
        """Makes a client. The user's properties override `defaults`, but not `required`."""
        config = {
            "client.id": "fraudstream",
            "reconnect.backoff.max.ms": 1000,
            **(defaults or {}),
            **self.properties,
            "logger": client_log,
            **required,
            "bootstrap.servers": self.broker,
            "allow.auto.create.topics": False,
        }
        try:
            return kind(config)
        except (KafkaException, TypeError, ValueError, AttributeError) as error:
            said = error.args[0].str() if isinstance(error, KafkaException) else str(error)
            said = without_values(said, self.properties)
            raise SetupError(f"Kafka's client refused its properties (-F, -X): {said}") from None

    @property
    def properties_text(self) -> str:
        """The properties as a file for a worker's -F. They may hold secrets."""
        of_registry = {_REGISTRY_PREFIX + key: value for key, value in self.registry.items()}
        entries = {**self.properties, **of_registry}
        return "".join(f"{key}={value}{_ENTRY_END}" for key, value in entries.items())

    @property
    def is_loopback(self) -> bool:
        return all(map(is_loopback, self.broker.split(",")))


def without_values(text: str, properties: Mapping[str, str]) -> str:
    """A secret can be in any value: two lines may have run together."""
    text = re.sub(r'Invalid value ".*?(" for|$)', "Invalid value for", text.splitlines()[0])
    for value in sorted(properties.values(), key=len, reverse=True):
        if value:
            text = re.sub(rf"(?<![\w.]){re.escape(value)}(?!\w)", "…", text)
    return text


def configure(broker: str | None, prefix: str | None, file: Path | None, extra: list[str]) -> Kafka:
    """Reads the command line's options. -X overrides -F, and --broker overrides both."""
    properties = {}
    if file is not None:
        # The name is not repeated, since it may be a secret.
        if "=" in str(file) and not file.exists():
            raise SetupError("-F takes a file that exists; key=value goes with -X.")
        try:
            text = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "it is not UTF-8")
            raise SetupError(f"Cannot read {file}: {cause}.") from None
        lines = text.split(_ENTRY_END) if text.endswith(_ENTRY_END) else text.splitlines()
        properties = _parse(lines, f"{file}, line")
    properties |= _parse(extra, "-X number")
    registry = _take_registry_properties(properties)
    refuse_unsupported_login(properties)
    servers = properties.pop("bootstrap.servers", None)
    servers_by_old_name = properties.pop("metadata.broker.list", None)
    broker = broker or servers or servers_by_old_name
    return Kafka(
        broker or DEFAULT_BROKER,
        Topics(DEFAULT_PREFIX if prefix is None else prefix),
        properties,
        registry,
        broker_was_given=bool(broker),
        prefix_was_given=prefix is not None,
    )


def _take_registry_properties(properties: dict[str, str]) -> dict[str, str]:
    """One file may hold both clients' properties, as those that Confluent hands out do."""
    registry = {}
    for key in list(properties):
        if key.startswith((_REGISTRY_PREFIX, "basic.auth.", "bearer.auth.")):
            registry[key.removeprefix(_REGISTRY_PREFIX)] = properties.pop(key)
    # Java's client needs this one, and Python's has only the one source.
    registry.pop("basic.auth.credentials.source", None)
    return registry


def _parse(lines: Iterable[str], where: str) -> dict[str, str]:
    properties = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith(("#", "!")):
            continue
        key, equals, value = (part.strip() for part in line.partition("="))
        if not equals or not re.fullmatch(r"[\w.]+", key):
            # The line is not repeated, since it may be a secret.
            raise SetupError(f"{where} {number} is not key=value.")
        allowed = _GUARDED.get(key.removeprefix("topic."))
        if allowed is None:
            properties[key] = value
        elif value.lower() not in allowed:
            mend = "Remove it and use --group." if key == "group.id" else "Remove it."
            raise SetupError(
                f"The Kafka property {key} is refused: fraudstream sets it so that nothing is "
                f"lost. {mend}"
            )
    return properties
