"""Rates and lag come from offsets alone, so their cost does not grow with the traffic."""

from dataclasses import dataclass
from typing import Any

from confluent_kafka import Consumer, TopicPartition

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.commit_metadata import CommitMetadata

Offsets = dict[int, int]

_TIMEOUT_S = 3.0


@dataclass(frozen=True)
class Reading:
    committed: Offsets
    ends: dict[str, Offsets]
    """By topic. Read after `committed`, so they cover the alerts of all that is committed."""
    models: list[dict[str, Any]]


class Gauge:
    """Looks at the workers' group without joining it."""

    def __init__(self, cluster: Cluster, group: str, topics: list[str]) -> None:
        self._transactions, self._topics = cluster.kafka.topics.transactions, topics
        cluster.describe(self._transactions)  # raises if an ACL is missing
        # Uncommitted, so that an open transaction neither blocks a reading nor hides an end.
        reading = {"enable.auto.commit": False, "isolation.level": "read_uncommitted"}
        self._consumer = cluster.kafka.client(Consumer, {"group.id": group, **reading})

    def read(self) -> Reading:
        self._consumer.poll(0)
        name = self._transactions
        places = self._places(name)
        saved = self._consumer.committed(places, _TIMEOUT_S) if places else []
        ranges = self._ranges(places)
        models = [
            {"role": role, **model}
            for stamp in (CommitMetadata.read(place.metadata) for place in saved)
            for role, model in (stamp.models.items() if stamp else ())
        ]
        ends = {topic: self._ranges(self._places(topic)) for topic in self._topics} | {name: ranges}
        return Reading(
            committed={at.partition: max(at.offset, ranges[at.partition][0]) for at in saved},
            ends={topic: {p: high for p, (_, high) in own.items()} for topic, own in ends.items()},
            models=[model for i, model in enumerate(models) if model not in models[:i]],
        )

    def close(self) -> None:
        self._consumer.close()

    def _places(self, topic: str) -> list[TopicPartition]:
        """Asking also renews this client's list of leaders, which nothing else would."""
        listed = self._consumer.list_topics(topic, _TIMEOUT_S).topics[topic]
        return [TopicPartition(topic, partition) for partition in listed.partitions]

    def _ranges(self, places: list[TopicPartition]) -> dict[int, tuple[int, int]]:
        return {at.partition: self._consumer.get_watermark_offsets(at, _TIMEOUT_S) for at in places}


def behind(positions: Offsets, ends: Offsets) -> int:
    return sum(max(0, end - max(0, positions.get(partition, 0))) for partition, end in ends.items())
