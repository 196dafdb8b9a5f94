"""Places in a topic."""

from dataclasses import dataclass

from confluent_kafka import KafkaException, TopicPartition

Offsets = dict[int, int]
"""For each partition, the offset of the next record to read."""


@dataclass(frozen=True)
class Span:
    """The offsets that a partition holds."""

    first: int
    end: int
    """The offset of the next record to be written. An open transaction does not hold it back."""


def require_answered(places: list[TopicPartition]) -> list[TopicPartition]:
    """Raises if the broker's answer has an error for any one partition."""
    for place in places:
        if place.error:
            raise KafkaException(place.error)
    return places


def as_places(topic: str, offsets: Offsets, metadata: str = "") -> list[TopicPartition]:
    """Returns the offsets in the form that Kafka's client takes."""
    return [
        TopicPartition(topic, partition, offset, metadata) for partition, offset in offsets.items()
    ]
