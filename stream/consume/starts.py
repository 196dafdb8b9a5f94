"""Where to start reading partitions that have been assigned, and what was missed."""

import logging
from dataclasses import dataclass

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from fraudcore.kafka.cluster import code
from fraudcore.kafka.commit_metadata import CommitMetadata
from fraudcore.kafka.offsets import Offsets, as_places
from fraudcore.kafka.reader import with_retries

log = logging.getLogger(__name__)

_TIMEOUT_S = 2.0


@dataclass(frozen=True)
class Starts:
    offsets: Offsets
    backlog: int
    lost: int
    """Offsets that retention deleted before the group had read them."""


def find_starts(consumer: Consumer, topic: str, topic_id: str, partitions: list[int]) -> Starts:
    """Goes back to a partition's first record whenever the committed offset cannot be trusted."""
    consumer.list_topics(topic, _TIMEOUT_S)  # or it might keep asking a leader that has died
    saved = consumer.committed([TopicPartition(topic, p) for p in partitions], _TIMEOUT_S)
    ranges = [consumer.get_watermark_offsets(place, _TIMEOUT_S) for place in saved]
    if failed := [place.error for place in saved if place.error]:
        raise KafkaException(failed[0])
    offsets, backlog, removed = {}, 0, 0
    for place, (low, high) in zip(saved, ranges, strict=True):
        start, name = place.offset, f"{topic}[{place.partition}]"
        stamp = CommitMetadata.read(place.metadata)
        if start < 0:
            start = low
        elif start > high or (stamp and stamp.topic_id != topic_id):
            log.warning("%s was made again or cut short; reading it from its first record.", name)
            start = low
        elif start < low:
            log.error(
                "RECORDS LOST: %d records of %s (offsets %d to %d) were deleted before they were "
                "scored. Keep the topic longer, or add workers.",
                *(low - start, name, start, low - 1),
            )
            removed += low - start
            start = low
        offsets[place.partition] = start
        backlog += high - start
    return Starts(offsets, backlog, removed)


def skip_backlog(consumer: Consumer, topic: str, topic_id: str, partitions: list[int]) -> None:
    """Moves a new group to the end, before it subscribes. Leaves any other group as it is."""
    places = [TopicPartition(topic, partition) for partition in partitions]
    if any(place.offset >= 0 for place in with_retries(consumer.committed, places)):
        return
    ends = {p.partition: with_retries(consumer.get_watermark_offsets, p)[1] for p in places}
    try:
        consumer.commit(
            offsets=as_places(topic, ends, CommitMetadata(topic_id, {}).write()), asynchronous=False
        )
    except KafkaException as error:
        if code(error) != KafkaError.UNKNOWN_MEMBER_ID:  # else another worker got there first
            raise
