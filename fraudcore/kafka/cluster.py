"""Topics and groups: what exists, what this user may do with it, and making what is missing."""

import time
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)

from fraudcore.errors import RunError, SetupError
from fraudcore.kafka.connection import connect
from fraudcore.kafka.offsets import Offsets, Span, require_answered
from fraudcore.kafka.settings import Kafka

TRANSACTION_PARTITIONS = 12
OTHER_PARTITIONS = 3
REQUEST_TIMEOUT_S = 10.0
USUAL_RECORD_LIMIT = 1_000_000
_COORDINATOR_TIMEOUT_S = 8.0
_FIRST = OffsetSpec.earliest()  # type: ignore[no-untyped-call]
_END = OffsetSpec.latest()  # type: ignore[no-untyped-call]
_NO_COORDINATOR = (KafkaError._TIMED_OUT, KafkaError.COORDINATOR_NOT_AVAILABLE)

NOT_ALLOWED = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
)


def code(error: KafkaException) -> int:
    return int(error.args[0].code())


def missing_acl(operation: str, resource: str) -> SetupError:
    return SetupError(f"An ACL is missing: this user needs {operation} on {resource}.")


@dataclass(frozen=True)
class Topic:
    id: str
    """Changes when the topic is deleted and made again."""
    partitions: list[int]
    leaderless: list[int]
    operations: Any
    """What this user may do with it, if the cluster says."""


class Cluster:
    """Connects when it is made. Broker trouble after that raises KafkaException."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self.admin, metadata = connect(kafka)
        # The embedded cluster has no controller, and answers no administrative request.
        self._is_embedded = str(metadata.cluster_id).startswith("mockCluster")

    def partitions(self, topic: str, timeout_s: float = REQUEST_TIMEOUT_S) -> list[int]:
        """Returns none if the topic does not exist. Asking also renews the list of leaders."""
        return sorted(self.admin.list_topics(topic, timeout_s).topics[topic].partitions)

    def describe(self, topic: str, timeout_s: float = REQUEST_TIMEOUT_S) -> Topic | None:
        """None if the topic does not exist."""
        self.admin.poll(0)  # or the client's events would pile up
        # Any broker answers this, and names one that is alive for the requests after it. Without
        # it, the client would wait for ever for the broker that it last asked.
        listed = self.admin.list_topics(topic, timeout_s).topics[topic]
        if self._is_embedded:
            return Topic("", list(listed.partitions), leaderless=[], operations=None)
        asked = self.admin.describe_topics(
            TopicCollection([topic]), include_authorized_operations=True, request_timeout=timeout_s
        )
        try:
            found = asked[topic].result()
        except KafkaException as error:
            if code(error) == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return None
            if code(error) in NOT_ALLOWED:
                raise missing_acl("Describe", f"topic {topic}") from None
            raise
        return Topic(
            id=str(found.topic_id),
            partitions=[partition.id for partition in found.partitions],
            leaderless=[p.id for p in found.partitions if not p.leader or p.leader.id < 0],
            operations=found.authorized_operations,
        )

    def require(self, operation: str, topic: str) -> None:
        """Raises unless this user may Read, or Write, the topic. A missing topic passes."""
        found = self.describe(topic)
        if found and not _allows(found.operations, operation):
            raise missing_acl(operation, f"topic {topic}")

    def require_group(self, group: str) -> None:
        if self._is_embedded:
            return
        found = self.admin.describe_consumer_groups(
            [group], include_authorized_operations=True, request_timeout=_COORDINATOR_TIMEOUT_S
        )
        try:
            allowed = _allows(found[group].result().authorized_operations, "Read")
        except KafkaException as error:
            if code(error) in _NO_COORDINATOR:
                raise SetupError(
                    f"No broker coordinates group {group}: check that all are up, and that there "
                    "are as many as offsets.topic.replication.factor."
                ) from None
            allowed = code(error) not in NOT_ALLOWED  # the coordinator may still be loading
        if not allowed:
            raise missing_acl("Read", f"group {group}")

    def committed(self, group: str) -> dict[int, int]:
        """The group's offsets by partition, if it reads one topic. Empty while no broker knows."""
        found = self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]
        places = [] if found.exception() else found.result().topic_partitions
        return {place.partition: place.offset for place in places}

    def commits(
        self, group: str, topic: str, partitions: list[int], timeout_s: float = REQUEST_TIMEOUT_S
    ) -> list[TopicPartition]:
        """Returns the group's commits, with their metadata. A negative offset means none."""
        if not partitions:
            return []
        places = [TopicPartition(topic, partition) for partition in partitions]
        request = [ConsumerGroupTopicPartitions(group, places)]
        answer = self.admin.list_consumer_group_offsets(request, request_timeout=timeout_s)[group]
        return require_answered(answer.result().topic_partitions)

    def spans(
        self, topic: str, partitions: list[int], timeout_s: float = REQUEST_TIMEOUT_S
    ) -> dict[int, Span]:
        """Asks the leaders which offsets each partition holds. Call `describe` just before."""
        firsts = self._list_offsets(topic, partitions, _FIRST, timeout_s)
        ends = self._list_offsets(topic, partitions, _END, timeout_s)
        return {partition: Span(firsts[partition], ends[partition]) for partition in partitions}

    def _list_offsets(
        self, topic: str, partitions: list[int], which: OffsetSpec, timeout_s: float
    ) -> Offsets:
        if not partitions:
            return {}
        request = {TopicPartition(topic, partition): which for partition in partitions}
        answers = self.admin.list_offsets(
            request, isolation_level=IsolationLevel.READ_UNCOMMITTED, request_timeout=timeout_s
        )
        return {place.partition: answer.result().offset for place, answer in answers.items()}

    def members(self, group: str) -> int:
        """How many of the group's members have partitions."""
        found = self.admin.describe_consumer_groups([group])[group]
        members = [] if found.exception() else found.result().members
        return sum(bool(member.assignment.topic_partitions) for member in members)

    def ensure_topics(self, topics: Iterable[str], config: dict[str, str] | None = None) -> None:
        """Creates those that are missing, and returns once the brokers know them. Safe to race."""
        for topic in topics:
            if self.describe(topic) is None:
                self.create(topic, config or {})
            deadline = time.monotonic() + 30
            while self.describe(topic) is None:
                if time.monotonic() > deadline:
                    raise RunError(f"Topic {topic} was created, but the brokers do not list it.")
                time.sleep(0.05)

    def prepare_to_write(self, topics: list[str]) -> int:
        """Ensures the topics and the right to write them. Returns the bytes that all accept."""
        self.ensure_topics(topics)
        for topic in topics:
            self.require("Write", topic)
        if self._is_embedded:
            return USUAL_RECORD_LIMIT
        resources = [ConfigResource(ResourceType.TOPIC, topic) for topic in topics]
        configs = self.admin.describe_configs(resources, request_timeout=REQUEST_TIMEOUT_S)
        return min(_record_limit(config) for config in configs.values())

    def create(self, topic: str, config: dict[str, str], *, dry_run: bool = False) -> None:
        is_input = topic == self.kafka.topics.transactions
        partitions = TRANSACTION_PARTITIONS if is_input else OTHER_PARTITIONS
        wanted = NewTopic(topic, partitions, replication_factor=-1, config=config)
        try:
            asked = self.admin.create_topics([wanted], request_timeout=30, validate_only=dry_run)
            asked[topic].result()
        except KafkaException as error:
            if code(error) != KafkaError.TOPIC_ALREADY_EXISTS:
                raise SetupError(
                    f"Topic {topic} is missing and cannot be created ({error.args[0].str()}): "
                    "have it created, or check --topic-prefix."
                ) from None


def _allows(granted: Any, operation: str) -> bool:
    return not granted or operation.upper() in {one.name for one in granted}


def _record_limit(config: Future[Any]) -> int:
    try:
        return min(int(config.result()["max.message.bytes"].value), USUAL_RECORD_LIMIT)
    except KafkaException:  # this user may not read configs
        return USUAL_RECORD_LIMIT
