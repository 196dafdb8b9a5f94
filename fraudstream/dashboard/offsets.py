"""Rates and lag come from offsets alone, so their cost does not grow with the traffic."""

from dataclasses import dataclass

from fraudcore.contract.messages import ModelIdentity
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.offsets import Offsets

_TIMEOUT_S = 3.0


@dataclass(frozen=True)
class Positions:
    committed: Offsets
    ends: dict[str, Offsets]
    """These are read after `committed`, so they cover the alerts of all that is committed."""
    models: list[tuple[str, ModelIdentity]]
    """Each model that the workers name in their commits, with its role."""


def read_positions(cluster: Cluster, group: str, outputs: list[str]) -> Positions:
    """Looks at the workers' group, without joining it, and at the ends of the topics."""
    transactions = cluster.kafka.topics.transactions
    partitions = {
        topic: cluster.partitions(topic, _TIMEOUT_S) for topic in (transactions, *outputs)
    }
    commits = cluster.commits(group, transactions, partitions[transactions], _TIMEOUT_S)
    spans = {topic: cluster.spans(topic, partitions[topic], _TIMEOUT_S) for topic in partitions}

    committed = {}
    models: list[tuple[str, ModelIdentity]] = []
    for commit in commits:
        committed[commit.partition] = max(
            commit.offset, spans[transactions][commit.partition].first
        )
        if metadata := CommitMetadata.read(commit.metadata):
            models.extend(named for named in metadata.models.items() if named not in models)
    ends = {}
    for topic, topic_spans in spans.items():
        ends[topic] = {partition: span.end for partition, span in topic_spans.items()}
    return Positions(committed, ends, models)


def behind(positions: Offsets, ends: Offsets) -> int:
    total = 0
    for partition, end in ends.items():
        position = max(0, positions.get(partition, 0))
        total += max(0, end - position)
    return total
