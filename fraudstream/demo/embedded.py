"""librdkafka's in-process cluster needs no set-up, but keeps only recent records, in memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from fraudcore.kafka.settings import Kafka, Topics

MOST_UNSCORED = 4000
"""A feed waits at this backlog, since a partition silently drops records past about 6,000."""


@contextmanager
def embedded_cluster(topics: Topics) -> Iterator[Kafka]:
    """The cluster listens on a loopback port, so other processes can use it too."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 0}) as host:
        for topic in topics.all:
            # The cluster takes no request to create a topic, but makes any that it is asked about.
            metadata = host.list_topics(topic, timeout=10)
        [broker] = metadata.brokers.values()
        yield Kafka(f"{broker.host}:{broker.port}", topics)
