import threading
from contextlib import closing
from unittest import mock

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from fraudcore.kafka.sender import DeliveryError
from fraudcore.kafka.settings import Kafka
from stream.consume.guarantees import TransactionalOutlet


def fence(site, outlet):
    """As the broker does when a frozen worker's transaction times out."""
    Producer(site.config | {"transactional.id": outlet._id}).init_transactions(30)


def hang(site, outlet):
    outlet._sender.producer = producer = mock.Mock(wraps=outlet._sender.producer)
    type(producer).__len__ = lambda _: 0
    producer.send_offsets_to_transaction = lambda *_: threading.Event().wait()


@pytest.mark.parametrize(("fault", "words"), [(fence, "fenced"), (hang, "no answer")])
def test_a_producer_that_is_beyond_use_is_replaced(site, fault, words):
    site.create("alerts")
    topic, group = site.prefix + "alerts", site.prefix + "workers"
    outlet = TransactionalOutlet(Kafka(site.broker), group, 100_000)
    fault(site, outlet)
    with closing(Consumer(site.config | {"group.id": group})) as consumer:
        commit = (consumer, [TopicPartition(topic, 0, 0)], consumer.consumer_group_metadata())
        with pytest.raises(DeliveryError, match=words) as failed:
            outlet.commit(*commit)
        outlet.restart(failed.value)
        with outlet.sending() as sender:
            sender.send_all(topic, ["key"], [b"1"])
        assert outlet.commit(*commit)
    assert site.values("alerts") == [1]
