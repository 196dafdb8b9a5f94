"""The answers of managed Kafka services that Apache Kafka itself never gives."""

from concurrent.futures import Future
from types import SimpleNamespace
from unittest import mock

import pytest
from confluent_kafka import KafkaError, KafkaException

from fraudcore.kafka.cluster import USUAL_RECORD_LIMIT, Cluster
from fraudcore.kafka.creating import create_topic
from fraudcore.kafka.settings import Kafka


def answered(result=None, error=None):
    future = Future()
    if error:
        future.set_exception(KafkaException(KafkaError(error)))
    else:
        future.set_result(result)
    return future


@pytest.mark.parametrize("config", [{}, {"max.message.bytes": SimpleNamespace(value=None)}])
def test_settings_without_the_record_limit_give_the_usual_one(site, config):
    cluster = Cluster(Kafka(site.broker))
    cluster.admin = mock.Mock(wraps=cluster.admin)
    cluster.admin.describe_configs = lambda asked, **_: dict.fromkeys(asked, answered(config))
    assert cluster.prepare_to_write([site.prefix + "alerts"]) == USUAL_RECORD_LIMIT


@pytest.mark.parametrize(
    ("allowed", "refusal", "expected"),
    [
        ({1, 2, -1}, KafkaError.INVALID_REPLICATION_FACTOR, (2, {"min.insync.replicas": "1"})),
        ({-1}, KafkaError.POLICY_VIOLATION, (-1, {})),
    ],
)
def test_a_topic_gets_the_most_replicas_that_the_cluster_allows(allowed, refusal, expected):
    created = []

    def create_topics(wanted, **_):
        [topic] = wanted
        if topic.replication_factor not in allowed:
            return {topic.topic: answered(error=refusal)}
        created.append((topic.replication_factor, topic.config))
        return {topic.topic: answered()}

    create_topic(SimpleNamespace(create_topics=create_topics), "alerts", 3, {}, dry_run=False)
    assert created == [expected]
