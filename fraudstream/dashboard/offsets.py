"""Where the topics and the workers stand. Looking costs the same whatever the traffic."""

from dataclasses import dataclass

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.identity import TopicIdentity
from fraudcore.kafka.offsets import Offsets, Span

TIMEOUT_S = 3.0


@dataclass(frozen=True)
class Log:
    """A topic that exists, and the offsets that it holds."""

    identity: TopicIdentity
    spans: dict[int, Span]
    readable_ends: Offsets
    """An open transaction holds these back."""

    @property
    def ends(self) -> Offsets:
        return {partition: span.end for partition, span in self.spans.items()}


@dataclass(frozen=True)
class Positions:
    committed: Offsets
    notes: list[CommitMetadata]
    logs: dict[str, Log]
    """These are read after `committed`, so they cover the alerts of all that is committed."""

    def ends(self, topic: str) -> Offsets:
        return self.logs[topic].ends if topic in self.logs else {}


def read_positions(cluster: Cluster, group: str, outputs: list[str]) -> Positions:
    """Looks at the workers' group, without joining it, and at the ends of the topics."""
    transactions = cluster.kafka.topics.transactions
    partitions = cluster.partitions(transactions, TIMEOUT_S)
    commits = cluster.commits(group, transactions, partitions, TIMEOUT_S)
    logs = {}
    for name in (transactions, *outputs):
        if topic := cluster.describe(name, TIMEOUT_S):
            readable_ends = cluster.stable_ends(name, topic.partitions, TIMEOUT_S)
            spans = cluster.spans(name, topic.partitions, TIMEOUT_S)
            logs[name] = Log(topic.identity, spans, readable_ends)

    spans = logs[transactions].spans if transactions in logs else {}
    committed = {
        commit.partition: max(commit.offset, spans[commit.partition].first)
        for commit in commits
        if commit.partition in spans
    }
    notes = [note for commit in commits if (note := CommitMetadata.read(commit.metadata))]
    return Positions(committed, notes, logs)


def behind(positions: Offsets, ends: Offsets) -> int:
    total = 0
    for partition, end in ends.items():
        position = max(0, positions.get(partition, 0))
        total += max(0, end - position)
    return total
