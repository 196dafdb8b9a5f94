"""Sends a replay's labels, each when it would have become known."""

import heapq
import itertools
import math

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
        self._waiting: list[tuple[float, int, Label]] = []
        self._serials = itertools.count()
        record_limit = cluster.prepare_to_write([self._topic])
        self.sender = Sender(cluster.kafka, record_limit, linger_ms=0)

    def note(self, chunk: EncodedChunk, part: slice, lap: Lap) -> None:
        """Takes the labels of some rows. With no label delay, they are due at once."""
        is_delayed = self._schema.label_delay_s is not None
        for row in chunk.labelled:
            if not part.start <= row.position < part.stop:
                continue
            known_at = row.report.known_at if is_delayed else None
            label = Label(
                transaction_id=lap.id_prefix + chunk.ids[row.position].decode(),
                fraud=row.report.is_fraud,
                amount=row.amount,
                transaction_time=row.time,
                synthetic=chunk.synthetic,
                known_at=known_at,
                source=FOR_HISTORY if chunk.is_warm_up else FROM_REPLAY,
                replay=lap.name,
            )
            label = with_keys(label, row.keys, self._schema, self._tokens)
            due = -math.inf if known_at is None else known_at
            heapq.heappush(self._waiting, (due, next(self._serials), label))

    def send_known_by(self, time: float) -> None:
        """If history counts them, the broker has them before any later transaction is sent."""
        labels = []
        while self._waiting and not self._waiting[0][0] > time:
            labels.append(heapq.heappop(self._waiting)[2])
        if not labels:
            return
        self.sender.send_by_id(self._topic, labels)
        if self._schema.frauds_by:
            self.sender.confirm()
