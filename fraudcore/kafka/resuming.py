"""Where a group goes on from in one partition. Workers, subscribers and lag all use this rule."""

from dataclasses import dataclass
from enum import Enum, auto

from confluent_kafka import TopicPartition

from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.identity import TopicIdentity
from fraudcore.kafka.offsets import Span


class Commit(Enum):
    """What became of the group's commit."""

    VALID = auto()
    NONE = auto()
    VOID = auto()
    """It belongs to a log that has since been cut short, or deleted and made again."""
    OVERTAKEN = auto()
    """Retention has deleted records that the group had not read."""


@dataclass(frozen=True)
class Resumption:
    offset: int
    commit: Commit


def resume(committed: TopicPartition, span: Span, topic: TopicIdentity) -> Resumption:
    """Goes back to the first record only where the commit is known to be of no use."""
    if committed.offset < 0:
        return Resumption(span.first, Commit.NONE)
    metadata = CommitMetadata.read(committed.metadata)
    if committed.offset > span.end or (metadata and topic.replaces(metadata.topic)):
        return Resumption(span.first, Commit.VOID)
    if committed.offset < span.first:
        return Resumption(span.first, Commit.OVERTAKEN)
    return Resumption(committed.offset, Commit.VALID)
