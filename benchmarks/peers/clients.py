"""The confluent-kafka clients of the hand-written peers, tuned as fraudstream's are."""

import sys

from confluent_kafka import Consumer, Producer

broker, prefix, group, folder = sys.argv[1:]


def producer(linger_ms=1):
    settings = {"bootstrap.servers": broker, "enable.idempotence": True, "linger.ms": linger_ms}
    return Producer(settings)


def consumer(overrides=None):
    client = Consumer(
        {
            "bootstrap.servers": broker,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "auto.commit.interval.ms": 1000,
            "fetch.queue.backoff.ms": 5,
            "fetch.wait.max.ms": 100,
            "queued.max.messages.kbytes": 16_384,
            **(overrides or {}),
        }
    )
    client.subscribe([prefix + "transactions"])
    return client
