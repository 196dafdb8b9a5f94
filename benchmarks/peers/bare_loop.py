"""This loop only consumes, which no worker can beat. Two markers sent as alerts time it."""

from pathlib import Path

import clients

backlog = int(Path(clients.folder, "backlog").read_text())
consumer = clients.consumer()
producer = clients.producer()
producer.list_topics(clients.prefix + "alerts")
seen = 0
while not seen:
    seen += len(consumer.consume(2000, 0.01))
producer.produce(clients.prefix + "alerts", key="first")
while seen < backlog:
    seen += len(consumer.consume(2000, 0.01))
producer.produce(clients.prefix + "alerts", key="last")
producer.flush()
while True:
    consumer.poll(0.1)
