"""Topics and groups: what exists, what this user may do with it, and making what is missing."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from confluent_kafka import (
    Consumer,
    ConsumerGroupState,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    ConfigResource,
    OffsetSpec,
    ResourceType,
)

from fraudcore.contract.durations import DAY_S
from fraudcore.contract.labels import LABELS_KEPT_S
from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.connection import connect
from fraudcore.kafka.creating import create_topic
from fraudcore.kafka.errors import NOT_ALLOWED, REQUEST_TIMEOUT_S, code, interruptible, missing_acl
from fraudcore.kafka.identity import TopicIdentity, take_topic_id
from fraudcore.kafka.offsets import Offsets, Span, require_answered
from fraudcore.kafka.settings import Kafka, Topics

TRANSACTION_PARTITIONS = 12
OTHER_PARTITIONS = 3
USUAL_RECORD_LIMIT = 1_000_000
# A new cluster first has to create its offsets topic.
_COORDINATOR_TIMEOUT_S = 30.0
_LISTED_WITHIN_S = 30
_RENEWAL_TIMEOUT_S = 1.0
_FOR_EVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
HISTORY_KEPT_S = 60 * DAY_S
_FOR_HISTORY = _FOR_EVER | {"retention.ms": str(1000 * HISTORY_KEPT_S)}
_FOR_LABELS = _FOR_EVER | {"retention.ms": str(1000 * LABELS_KEPT_S)}
_NO_COORDINATOR = (KafkaError._TIMED_OUT, KafkaError.COORDINATOR_NOT_AVAILABLE)
_FIRST = OffsetSpec.earliest()  # type: ignore[no-untyped-call]
_END = OffsetSpec.latest()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Topic:
    identity: TopicIdentity
    partitions: list[int]
    leaderless: list[int]
    fewest_replicas: int
    operations: Any
    """What this user may do with it, if the cluster says."""

    @property
    def with_leader(self) -> list[int]:
        return [partition for partition in self.partitions if partition not in self.leaderless]


class Cluster:
    """Connects when it is made. Broker trouble after that raises KafkaException."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self.admin, metadata = connect(kafka)
        self.id = str(metadata.cluster_id)
        self._onlookers: dict[str, Consumer] = {}
        self.broker_count = len(metadata.brokers)
        # The embedded cluster has no controller, and answers no administrative request.
        self.is_embedded = self.id.startswith("mockCluster")

    def partitions(self, topic: str, timeout_s: float = REQUEST_TIMEOUT_S) -> list[int]:
        """Returns none if the topic does not exist. Asking also renews the list of leaders."""
        self.admin.poll(0)  # The client's events would pile up otherwise.
        return sorted(self.admin.list_topics(topic, timeout_s).topics[topic].partitions)

    @interruptible()
    def describe(self, topic: str, timeout_s: float = REQUEST_TIMEOUT_S) -> Topic | None:
        """Returns None if the topic does not exist."""
        self.admin.poll(0)
        # Any broker answers this, and names one that is alive for the requests after it. Without
        # it, the client would wait for ever for the broker that it last asked.
        listing = self.admin.list_topics(topic, timeout_s)
        if self.is_embedded:
            identity = TopicIdentity(listing.cluster_id, topic, topic_id="")
            partitions = list(listing.topics[topic].partitions)
            return Topic(identity, partitions, leaderless=[], fewest_replicas=1, operations=None)
        answers = self.admin.describe_topics(
            TopicCollection([topic]), include_authorized_operations=True, request_timeout=timeout_s
        )
        try:
            found = answers[topic].result()
        except KafkaException as error:
            if code(error) == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            if code(error) in NOT_ALLOWED:
                raise missing_acl("Describe", f"topic {topic}") from None
            raise
        return Topic(
            identity=TopicIdentity(listing.cluster_id, topic, take_topic_id(found)),
            partitions=[partition.id for partition in found.partitions],
            leaderless=[partition.id for partition in found.partitions if not _is_led(partition)],
            fewest_replicas=min((len(one.replicas) for one in found.partitions), default=0),
            operations=found.authorized_operations,
        )

    @interruptible()
    def settings(self, topic: str) -> dict[str, str]:
        """Returns none if this user may not read them. A service may leave any of them out."""
        if self.is_embedded:
            return {}
        resource = ConfigResource(ResourceType.TOPIC, topic)
        answer = self.admin.describe_configs([resource], request_timeout=REQUEST_TIMEOUT_S)
        try:
            entries = answer[resource].result()
        except KafkaException:
            return {}
        return {name: entry.value for name, entry in entries.items() if entry.value}

    def require(self, operation: str, topic: str) -> None:
        """Raises unless this user may Read, or Write, the topic. A missing topic passes."""
        found = self.describe(topic)
        if found and not _allows(found.operations, operation):
            raise missing_acl(operation, f"topic {topic}")

    @interruptible()
    def require_group(self, group: str, timeout_s: float = _COORDINATOR_TIMEOUT_S) -> None:
        if self.is_embedded:
            return
        answers = self.admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=timeout_s
        )
        try:
            is_allowed = _allows(answers[group].result().authorized_operations, "Read")
        except KafkaException as error:
            if code(error) in _NO_COORDINATOR:
                raise SetupError(
                    f"No broker coordinates group {group}: check that all are up, and that there "
                    "are as many as offsets.topic.replication.factor."
                ) from None
            # Any other error may only mean that the coordinator is still loading.
            is_allowed = code(error) not in NOT_ALLOWED
        if not is_allowed:
            raise missing_acl("Read", f"group {group}")

    def commits(
        self, group: str, topic: str, partitions: list[int], timeout_s: float = REQUEST_TIMEOUT_S
    ) -> list[TopicPartition]:
        """Returns the group's commits, with their metadata. A negative offset means none."""
        if not partitions:
            return []
        places = [TopicPartition(topic, partition) for partition in partitions]
        onlooker = self._onlooker(group)
        onlooker.poll(0)
        return require_answered(onlooker.committed(places, timeout_s))

    def count_committed(self, group: str, topic: str) -> int:
        """Adds up the group's offsets. It returns 0 while no broker knows the group."""
        try:
            commits = self.commits(group, topic, self.partitions(topic))
        except KafkaException:
            return 0
        return sum(max(0, committed.offset) for committed in commits)

    def spans(
        self, topic: str, partitions: list[int], timeout_s: float = REQUEST_TIMEOUT_S
    ) -> dict[int, Span]:
        """Asks the leaders which offsets they hold. Call `describe` or `partitions` just before."""
        firsts = self._list_offsets(topic, partitions, _FIRST, timeout_s)
        ends = self._list_offsets(topic, partitions, _END, timeout_s)
        return {partition: Span(firsts[partition], ends[partition]) for partition in partitions}

    def stable_ends(
        self, topic: str, partitions: list[int], timeout_s: float = REQUEST_TIMEOUT_S
    ) -> Offsets:
        """Returns how far our consumers can read, which is up to the oldest open transaction."""
        return self._list_offsets(topic, partitions, _END, timeout_s, IsolationLevel.READ_COMMITTED)

    def offsets_at(self, topic: str, partitions: list[int], sent_ms: int) -> Offsets:
        """Finds the first record sent at that time or later. A partition with none is left out."""
        which = OffsetSpec.for_timestamp(sent_ms)
        offsets = self._list_offsets(topic, partitions, which, REQUEST_TIMEOUT_S)
        return {partition: offset for partition, offset in offsets.items() if offset >= 0}

    @interruptible()
    def members(self, group: str) -> int:
        """Returns how many of the group's members have partitions."""
        answer = self.admin.describe_consumer_groups([group])[group]
        members = [] if answer.exception() else answer.result().members
        return sum(bool(member.assignment.topic_partitions) for member in members)

    @interruptible()
    def is_group_empty(self, group: str, timeout_s: float) -> bool:
        """Returns False if the cluster cannot say.

        This asks every broker for its groups. A request to the group's own broker can abort the
        process if that broker dies meanwhile.
        """
        if self.is_embedded:
            return False
        listing = self.admin.list_consumer_groups(request_timeout=timeout_s).result()
        for found in listing.valid:
            if found.group_id == group:
                return found.state in (ConsumerGroupState.EMPTY, ConsumerGroupState.DEAD)
        return not listing.errors

    def ensure_topics(self, topics: Iterable[str], config: dict[str, str] | None = None) -> None:
        """Creates those that are missing, and returns once the brokers know them. Safe to race."""
        for topic in topics:
            if self.describe(topic) is None:
                self.create(topic, config or {})
                self.wait_until_listed(topic)

    def require_feed_topic(self, topics: Topics | None = None) -> None:
        """A team's own topic is never created, since a mistyped one would stay empty in silence."""
        topics = topics or self.kafka.topics
        if topics.has_own_feed and self.describe(topics.transactions) is None:
            raise SetupError(f"The --feed file's topic, {topics.transactions}, does not exist.")

    def ensure_labels_topic(self) -> None:
        """A team's own producer writes the labels, and would wait for the topic in silence.

        A user who may not see or create that topic has no need to, so a refusal is no error.
        """
        with suppress(SetupError):
            self.ensure_topics([self.kafka.topics.labels])

    def prepare_to_write(self, topics: list[str]) -> int:
        """Ensures the topics and the right to write them. Returns the bytes that all accept."""
        self.ensure_topics(topics)
        limit = USUAL_RECORD_LIMIT
        for topic in topics:
            self.require("Write", topic)
            limit = min(limit, int(self.settings(topic).get("max.message.bytes", limit)))
        return limit

    @interruptible()
    def create(self, topic: str, config: dict[str, str], *, dry_run: bool = False) -> None:
        topics = self.kafka.topics
        partitions = OTHER_PARTITIONS
        if topic == topics.transactions:
            partitions = TRANSACTION_PARTITIONS
        elif topic == topics.history:
            partitions = len(self.partitions(topics.transactions)) or TRANSACTION_PARTITIONS
            config = _FOR_HISTORY | config
        elif topic in topics.of_cases:
            config = _FOR_LABELS | config
        elif topic in (topics.history_notes, topics.history_secret):
            partitions = 1
            config = _FOR_EVER | config
        elif topic == topics.undelivered_alerts:
            config = _FOR_EVER | config
        create_topic(self.admin, topic, partitions, config, dry_run=dry_run)

    def wait_until_listed(self, topic: str, partitions: int = 1) -> None:
        deadline = time.monotonic() + _LISTED_WITHIN_S
        while not (found := self.describe(topic)) or len(found.partitions) < partitions:
            if time.monotonic() > deadline:
                raise RunError(f"Topic {topic} was created, but the brokers do not list it.")
            time.sleep(0.05)

    def _onlooker(self, group: str) -> Consumer:
        """Returns a consumer that reads the group's offsets, and never joins it.

        The admin client can read them too, but aborts the process if their broker dies meanwhile.
        """
        if group not in self._onlookers:
            settings = {
                "group.id": group,
                "enable.auto.commit": False,
                # It would otherwise wait for offsets that a transaction has yet to settle.
                "isolation.level": "read_uncommitted",
            }
            self._onlookers[group] = self.kafka.client(Consumer, settings)
        return self._onlookers[group]

    @interruptible()
    def _list_offsets(
        self,
        topic: str,
        partitions: list[int],
        which: OffsetSpec,
        timeout_s: float,
        isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED,
    ) -> Offsets:
        if not partitions:
            return {}
        request = {TopicPartition(topic, partition): which for partition in partitions}
        answers = self.admin.list_offsets(
            request, isolation_level=isolation, request_timeout=timeout_s
        )
        try:
            return {place.partition: answer.result().offset for place, answer in answers.items()}
        except KafkaException:
            # The client would go on asking a former leader for minutes, so no retry would help.
            with suppress(KafkaException):
                self.partitions(topic, _RENEWAL_TIMEOUT_S)
            raise


def _is_led(partition: Any) -> bool:
    return bool(partition.leader) and partition.leader.id >= 0


def _allows(granted: Any, operation: str) -> bool:
    return not granted or operation.upper() in {one.name for one in granted}
