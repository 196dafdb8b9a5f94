"""Encodes a batch's results and queues them for the broker."""

from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from fraudcore.contract import dead_letters
from fraudcore.contract.arrays import Floats
from fraudcore.contract.messages import Alert
from fraudcore.kafka.settings import Topics
from models.model import Model
from stream.consume.guarantees import Guarantee
from stream.decide import Alerts
from stream.decode.batch import Batch


@dataclass(frozen=True)
class Publisher:
    guarantee: Guarantee
    topics: Topics
    with_scores: bool

    def publish(self, batch: Batch, scores: Floats, alerts: Alerts, model: Model) -> None:
        """Returns once all is queued. The next checkpoint waits until it is confirmed."""
        if not (alerts or batch.refused or self.with_scores):
            return
        with self.guarantee.sending() as sender:
            sender.send_by_id(self.topics.alerts, alerts.raised)
            sender.send_by_id(self.topics.suppressed_alerts, alerts.suppressed)
            sender.send_by_id(self.topics.trial_alerts, alerts.of_trials)
            for record, error in batch.refused:
                for part in dead_letters.write(record, error, self.guarantee.record_limit):
                    sender.send(self.topics.dead_letters, part)
            if self.with_scores:
                sender.send_all(self.topics.scores, batch.ids, _encode(batch.ids, scores, model))

    def publish_shadow(self, alerts: list[Alert]) -> None:
        if alerts:
            with self.guarantee.sending() as sender:
                sender.send_by_id(self.topics.shadow_alerts, alerts)


def _encode(ids: list[str], scores: Floats, model: Model) -> Iterator[bytes]:
    """There is a score for every transaction, so the part that they share is encoded once.

    orjson takes 4 KB for each result, so each is sent and freed before the next is made.
    """
    identity = orjson.Fragment(orjson.dumps(model.identity))
    for id_, score in zip(ids, scores.tolist(), strict=True):
        yield orjson.dumps({"transaction_id": id_, "score": score, "model": identity})
