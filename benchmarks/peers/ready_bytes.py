"""Sends ready-made messages, which `replay` cannot beat, and prints the seconds that took."""

import pickle
import time
from pathlib import Path

import clients

messages = pickle.loads(Path(clients.folder, "messages.pickle").read_bytes())
producer = clients.producer(linger_ms=3)
topic = clients.prefix + "transactions"
producer.list_topics(topic)
started = time.monotonic()
for key, value in messages:
    while True:
        try:
            producer.produce(topic, value, key)
            break
        except BufferError:
            producer.poll(0.01)
producer.flush()
print(time.monotonic() - started)
