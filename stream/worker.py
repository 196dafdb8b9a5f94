"""Starts a worker: checks the cluster, wires the parts together, and runs the app."""

import asyncio
import gc
import logging
import threading
from contextlib import ExitStack
from dataclasses import dataclass

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudcore.web import Reply, serve
from stream.app import Detector, run_app
from stream.consume.guarantees import GUARANTEES
from stream.consume.source import LARGEST_BATCH, Source
from stream.ops.health import Health
from stream.ops.metrics import Metrics
from stream.ops.reloader import ModelReloader
from stream.ops.watch import Watch
from stream.publish import Publisher

log = logging.getLogger(__name__)

DEFAULT_HTTP = "127.0.0.1:6066"


@dataclass(frozen=True)
class Options:
    model: str
    shadow: str | None
    threshold: float | None
    carry: tuple[str, ...]
    group: str
    guarantee: str
    skip_backlog: bool
    publish_scores: bool
    stall_timeout_s: float
    http: str | None
    """None for the default address, "off" for no server."""


def _prepare(cluster: Cluster, options: Options) -> int:
    """Makes sure of the topics and rights that a worker needs. Returns the largest output size."""
    topics = cluster.kafka.topics
    cluster.ensure_topics([topics.transactions])
    cluster.require("Read", topics.transactions)
    cluster.require_group(options.group)
    outputs = [topics.alerts, topics.dead_letters]
    outputs += [topics.scores] if options.publish_scores else []
    outputs += [topics.shadow_alerts] if options.shadow else []
    return cluster.prepare_to_write(outputs)


def run(kafka: Kafka, options: Options, stop: threading.Event) -> None:
    slots = {"live": ModelReloader(options.model, options.threshold)}
    if options.shadow:
        slots["shadow"] = ModelReloader(options.shadow)
    model = slots["live"].model
    log.info(
        "Model %s (%s) on the %s engine, threshold %.6g, %s.",
        *(model.name, model.hash, model.engine.name, model.threshold, options.guarantee),
    )
    health = Health(options.stall_timeout_s)
    metrics = Metrics(health, slots)
    with ExitStack() as stack:
        if options.http != "off":
            routes = {
                "/healthz": lambda: _verdict(health.why_dead()),
                "/readyz": lambda: _verdict(health.why_unready()),
                "/metrics": metrics.page,
            }
            log.info("HTTP on %s", stack.enter_context(serve(routes, options.http, DEFAULT_HTTP)))
        cluster = Cluster(kafka)
        record_limit = _prepare(cluster, options)
        watch = stack.enter_context(Watch(cluster, health, slots.values()))
        outlet = GUARANTEES[options.guarantee](kafka, options.group, record_limit)
        source = Source(kafka, options.group, outlet, watch, health, slots)
        stack.callback(source.close)
        stack.callback(stop.set)  # after a failure too, closing has a deadline
        if options.skip_backlog:
            source.skip_backlog()
        publisher = Publisher(outlet, kafka.topics, options.publish_scores)
        detector = Detector(
            slots["live"], slots.get("shadow"), options.carry, publisher, health, metrics
        )
        # A batch's objects form no cycles, and would only set off collections that find nothing.
        gc.freeze()
        gc.set_threshold(10 * LARGEST_BATCH)
        asyncio.run(run_app(source, detector, stop))
        source.finish()


def _verdict(trouble: str | None) -> Reply:
    return Reply(f"{trouble or 'ok'}\n".encode(), status=503 if trouble else 200)
