"""Wires a webhook to its receiver, and to the topic for what that refuses."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fraudcore.contract.reading import ReceivedAlert
from fraudcore.errors import RunError
from fraudstream.delivery.receiver import Answer, Outcome, Receiver
from fraudstream.delivery.undelivered import Undelivered
from fraudstream.delivery.webhook import Webhook

log = logging.getLogger(__name__)

_PATIENCE_TO_THE_END_S = 60

WriteBody = Callable[[ReceivedAlert], bytes]


class Posting:
    def __init__(self, receiver: Receiver, undelivered: Undelivered, write_body: WriteBody) -> None:
        self._receiver = receiver
        self._undelivered = undelivered
        self._write_body = write_body

    def run(self, deliver: Callable[[Webhook], None], *, has_an_end: bool) -> None:
        patience_s = _PATIENCE_TO_THE_END_S if has_an_end else math.inf
        with self._reporting(Webhook(self._post, self._undelivered.keep, patience_s)) as webhook:
            deliver(webhook)

    def resend(self, alerts: list[ReceivedAlert]) -> None:
        """An alert that is refused again is on the topic already."""
        if not alerts:
            log.info("This group has no alert waiting in %s.", self._undelivered.topic)
            return
        webhook = Webhook(self._post_again, lambda *_: None, _PATIENCE_TO_THE_END_S)
        with self._reporting(webhook):
            for received in alerts:
                webhook.send(received)
            webhook.finish()

    def _post(self, received: ReceivedAlert) -> Answer:
        return self._receiver.post(received.alert.transaction_id, self._write_body(received))

    def _post_again(self, received: ReceivedAlert) -> Answer:
        answer = self._post(received)
        if answer.outcome is Outcome.TAKEN:
            self._undelivered.mark_as_taken(received)
        return answer

    @contextmanager
    def _reporting(self, webhook: Webhook) -> Iterator[Webhook]:
        log.info("Posting alerts to the webhook.")
        try:
            yield webhook
        finally:
            log.info("The webhook took %d, and refused %d.", webhook.taken, webhook.refused)
        if webhook.refused:
            topic = self._undelivered.topic
            raise RunError(f"The refused alerts are in {topic}: post them with --resend.")
