"""librdkafka's in-process cluster: no set-up, but in memory, and forgetful."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from fraudcore.kafka.settings import Kafka, Topics

MOST_UNSCORED = 4000
"""It silently drops a partition's oldest records past about 6,000, so a feed has to wait."""


@contextmanager
def embedded_cluster(topics: Topics) -> Iterator[Kafka]:
    """Listens on a loopback port, for other processes too."""
    with Producer({"test.mock.num.brokers": 1, "log_level": 0}) as host:
        for topic in topics.all:
            # It cannot be asked to create a topic, but makes any that a producer asks about.
            [broker] = host.list_topics(topic, timeout=10).brokers.values()
        yield Kafka(f"{broker.host}:{broker.port}", topics)
