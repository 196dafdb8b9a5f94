"""Sends a replay's labels, each when it would have become known."""

import math
from collections import deque

import orjson

from fraudcore.contract.messages import FOR_HISTORY, FROM_REPLAY, Label
from fraudcore.contract.schema import Schema
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.secret import find_secret
from fraudcore.kafka.sender import Sender
from models.history.labels import needs_tokens, with_keys
from models.history.tokens import Tokens
from producer.encode import EncodedChunk, Lap


class LabelSender:
    """It has a producer of its own, so that confirming a label waits for no transaction."""

    def __init__(self, cluster: Cluster, schema: Schema) -> None:
        self._topic = cluster.kafka.topics.labels
        self._schema = schema
        self._tokens = Tokens(find_secret(cluster)) if needs_tokens(schema) else None
        self._waiting: deque[tuple[float, Label]] = deque()
        record_limit = cluster.prepare_to_write([self._topic])
        self.sender = Sender(cluster.kafka, record_limit, {"linger.ms": 0})

    def note(self, chunk: EncodedChunk, part: slice, lap: Lap) -> None:
        """Takes the frauds among some rows. With no label delay, they are due at once."""
        delay_s = self._schema.label_delay_s
        for fraud in chunk.frauds:
            if not part.start <= fraud.position < part.stop:
                continue
            known_at = None if delay_s is None else float(chunk.times[fraud.position]) + delay_s
            label = Label(
                transaction_id=lap.id_prefix + chunk.ids[fraud.position].decode(),
                fraud=True,
                amount=fraud.amount,
                transaction_time=fraud.time,
                synthetic=chunk.synthetic,
                known_at=known_at,
                source=FOR_HISTORY if chunk.is_warm_up else FROM_REPLAY,
                replay=lap.name,
            )
            label = with_keys(label, fraud.keys, self._schema, self._tokens)
            self._waiting.append((-math.inf if known_at is None else known_at, label))

    def send_known_by(self, time: float) -> None:
        """If history counts them, the broker has them before any later transaction is sent."""
        labels = []
        while self._waiting and not self._waiting[0][0] > time:
            labels.append(self._waiting.popleft()[1])
        if not labels:
            return
        keys = [label.transaction_id for label in labels]
        self.sender.send_all(self._topic, keys, map(orjson.dumps, labels))
        if self._schema.frauds_by:
            self.sender.confirm()
