"""This loop answers each record at once without scoring it, so its latency is the floor."""

import clients

consumer = clients.consumer({"auto.offset.reset": "latest"})
producer = clients.producer()
topic = clients.prefix + "scores"
answer = b"x" * 150  # A score is about this size.
while True:
    first = consumer.poll(0.1)
    if first is not None:
        for message in (first, *consumer.consume(2000, 0)):
            # A record's key may be its card, so the id is cut out of the value.
            id_ = message.value().partition(b'"id":"')[2].partition(b'"')[0]
            producer.produce(topic, answer, id_)
    producer.poll(0)
