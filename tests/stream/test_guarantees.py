import gc
import threading
from contextlib import closing
from unittest import mock

import psutil
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from fraudcore.kafka.sender import DeliveryError
from fraudcore.kafka.settings import Kafka
from stream.consume.guarantees import GUARANTEES, ExactlyOnce


def fence(site, guarantee):
    """As the broker does when a frozen worker's transaction times out."""
    Producer(site.config | {"transactional.id": guarantee._transactional_id}).init_transactions(30)


def hang(site, guarantee):
    guarantee._sender.producer = producer = mock.Mock(wraps=guarantee._sender.producer)
    type(producer).__len__ = lambda _: 0
    producer.send_offsets_to_transaction = lambda *_: threading.Event().wait()


@pytest.mark.parametrize(("fault", "words"), [(fence, "fenced"), (hang, "no answer")])
def test_a_producer_that_is_beyond_use_is_replaced(site, fault, words):
    site.create("alerts")
    topic, group = site.prefix + "alerts", site.prefix + "workers"
    with closing(Consumer(site.config | {"group.id": group})) as consumer:
        guarantee = ExactlyOnce(Kafka(site.broker), consumer, group, 100_000)
        fault(site, guarantee)
        commit = ([TopicPartition(topic, 0, 0)], consumer.consumer_group_metadata())
        with pytest.raises(DeliveryError, match=words):
            guarantee.commit(*commit)
        guarantee.restart()
        with guarantee.sending() as sender:
            sender.send_all(topic, ["key"], [b"1"])
        assert guarantee.commit(*commit)
    assert site.values("alerts") == [1]


@pytest.mark.parametrize("name", GUARANTEES)
def test_a_producer_that_is_replaced_leaves_no_thread_behind(site, name):
    site.create("alerts")
    guarantee = GUARANTEES[name](Kafka(site.broker), None, site.prefix + "group", 1000)

    def threads_after(restarts):
        for _ in range(restarts):
            with guarantee.sending() as sender:
                sender.send_all(site.prefix + "alerts", [b"key"], [b"too large" * 1000])
            assert guarantee.has_failed
            guarantee.restart()
        return psutil.Process().num_threads()

    gc.disable()
    try:
        before = threads_after(2)
        assert threads_after(8) - before < 8
    finally:
        gc.enable()
        guarantee.close()
