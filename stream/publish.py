"""Encodes a batch's results and queues them for the broker."""

from dataclasses import dataclass

import orjson

from fraudcore.contract import dead_letters
from fraudcore.contract.messages import Alert
from fraudcore.contract.schema import Floats
from fraudcore.kafka.sender import Sender
from fraudcore.kafka.settings import Topics
from models.model import Model
from stream.consume.guarantees import Guarantee
from stream.decode.batch import Batch


@dataclass(frozen=True)
class Publisher:
    guarantee: Guarantee
    topics: Topics
    with_scores: bool

    def publish(self, batch: Batch, scores: Floats, alerts: list[Alert], model: Model) -> None:
        """Returns once all is queued. The next checkpoint waits until it is confirmed."""
        if not (alerts or batch.refused or self.with_scores):
            return
        with self.guarantee.sending() as sender:
            _send_alerts(sender, self.topics.alerts, alerts)
            for record, error in batch.refused:
                letter = dead_letters.write(record, error, self.guarantee.record_limit)
                sender.send(self.topics.dead_letters, letter.key, letter.value, letter.headers)
            if self.with_scores:
                identity = orjson.Fragment(orjson.dumps(model.identity))
                values = [
                    orjson.dumps({"transaction_id": id_, "score": score, "model": identity})
                    for id_, score in zip(batch.ids, scores.tolist(), strict=True)
                ]
                sender.send_all(self.topics.scores, batch.ids, values)

    def publish_shadow(self, alerts: list[Alert]) -> None:
        if alerts:
            with self.guarantee.sending() as sender:
                _send_alerts(sender, self.topics.shadow_alerts, alerts)


def _send_alerts(sender: Sender, topic: str, alerts: list[Alert]) -> None:
    sender.send_all(topic, [alert.transaction_id for alert in alerts], map(orjson.dumps, alerts))
