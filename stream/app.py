"""The Faust app, and its one agent."""

import logging
import threading
import time
from dataclasses import dataclass
from typing import Any

import mode

from fraudcore.contract.messages import Record
from fraudcore.errors import RegistryError, UnavailableError
from stream.apply_rules import apply_rules
from stream.consume.source import Source
from stream.consume.transport import BatchApp, BatchSchema
from stream.decide import Rival, decide
from stream.decode.batch import Batch
from stream.decode.decoders import Decoders
from stream.history.step import History
from stream.ops.health import Health
from stream.ops.metrics import Metrics
from stream.ops.reloader import Models
from stream.publish import Publisher
from stream.score import score
from stream.shadow import shadow_alerts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Detector:
    source: Source
    decoders: Decoders
    models: Models
    history: History
    carry: tuple[str, ...]
    publisher: Publisher
    health: Health
    metrics: Metrics

    async def agent(self, stream: Any) -> None:
        async for event in stream.noack().events():
            try:
                self._handle(event.value)
            except RegistryError:
                assert self.decoders.registry
                self.source.put_back(until=self.decoders.registry.is_back)
            except UnavailableError as error:
                log.warning("%s", error)
                self.source.put_back(until=lambda: True)
            event.ack()

    def _handle(self, records: list[Record]) -> None:
        model = self.models.live.model
        started = time.perf_counter()
        ends = self.source.ends_of_batch
        decoded = self.models.live.decoder.decode(records)
        batch = self.history.add_to(decoded, "live", ends)
        batch, scores = score(batch, model)
        decisions = apply_rules(batch, scores, model, self.models.live.rules)
        rival, shadow_s = self._run_shadow(decoded, batch)
        alerts = decide(batch, scores, decisions, model, self.carry, rival)
        took_s = time.perf_counter() - started - shadow_s
        self.publisher.publish(batch, scores, alerts, model)
        self.history.note_read(ends)
        self.models.live.accepted.add(batch.records)
        self.health.refusals.note_batch(len(batch), batch.refused)
        self.metrics.note(batch, scores, model, took_s)
        self.metrics.note_decisions(decisions, alerts)

    def _run_shadow(self, decoded: Batch, live: Batch) -> tuple[Rival | None, float]:
        """Returns what it has scored, and the seconds that this took."""
        if not (shadow := self.models.shadow):
            return None, 0
        started = time.perf_counter()
        live_model = self.models.live.model.identity
        ends = self.source.ends_of_batch
        alerts, rival = shadow_alerts(
            decoded, live, live_model, shadow, self.history, ends, self.carry
        )
        self.publisher.publish_shadow(alerts)
        self.metrics.note_shadow(len(alerts), max(0, len(live) - len(rival.scored)))
        return rival, time.perf_counter() - started


async def run_app(detector: Detector, stop: threading.Event) -> None:
    """Returns once `stop` is set and the batch in hand is done. Raises what the agent raises."""
    app = BatchApp(detector.source)
    transactions = app.topic(detector.source.topic, schema=BatchSchema())
    register = app.agent(transactions, name="detect", supervisor_strategy=mode.CrashingSupervisor)
    register(detector.agent)
    await app.run(stop)
