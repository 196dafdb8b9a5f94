"""Starts a worker: checks the cluster, wires the parts together, and runs the app."""

import asyncio
import gc
import logging
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaException

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import Record
from fraudcore.contract.names import closest
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.latest import latest_records
from fraudcore.kafka.settings import Kafka, Topics
from fraudcore.kafka.waiting import wait_for_cluster
from stream.app import Detector, run_app
from stream.consume.batch_size import LARGEST_BATCH, BatchSize
from stream.consume.consumer import SMALL_FETCH_RECORDS, open_group_consumer
from stream.consume.guarantees import GUARANTEES
from stream.consume.source import Source
from stream.consume.starts import skip_backlog
from stream.decode.decoders import Decoders
from stream.history.step import History
from stream.ops.allocator import limit_what_is_kept
from stream.ops.endpoints import serve_endpoints
from stream.ops.health import Health
from stream.ops.history_report import HistoryReport
from stream.ops.memory import MemoryGuard
from stream.ops.metrics import Metrics
from stream.ops.reloader import ModelReloader, Models, keep_refreshing
from stream.ops.rules_source import RulesSource
from stream.ops.watch import Watch
from stream.publish import Publisher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    model: str
    shadow: str | None
    rules: Path | None
    threshold: float | None
    carry: tuple[str, ...]
    feed: FeedFile
    reads_only_resubmitted: bool
    group: str
    guarantee: str
    skip_backlog: bool
    publish_scores: bool
    small_fetches: bool
    stall_timeout_s: float
    http: str | None
    """None means the default address, and "off" means no server."""


def run(kafka: Kafka, options: Options, stop: threading.Event) -> None:
    limit_what_is_kept()
    decoders = Decoders(options.feed, kafka.registry, options.carry)
    models = _load_models(options, decoders)
    rules = RulesSource(options.rules) if options.rules else None
    health = Health(options.stall_timeout_s, decoders.registry)
    report = HistoryReport(health)
    metrics = Metrics(health, models, report)
    outputs = _output_topics(kafka.topics, options, models)
    with ExitStack() as stack:
        if options.http != "off":
            url = stack.enter_context(serve_endpoints(health, metrics, options.http))
            log.info("HTTP on %s", url)

        health.cluster_trouble = f"Connecting to Kafka at {kafka.broker}."
        cluster = wait_for_cluster(kafka, stop=stop)
        _prepare_to_read(cluster, options.group)
        if rules:
            models.live.follow_rules(rules, partial(_latest_or_none, cluster))
        _warn_of_unread_fields(options.feed, models)
        record_limit = cluster.prepare_to_write(outputs)
        cluster.ensure_labels_topic()
        guard = MemoryGuard(kafka, stop, held=lambda: report.sizes["bytes"])
        history = stack.enter_context(History(cluster, options.group, models, report, guard))
        admit = partial(_admit, history, options)
        for reloader in models.by_role.values():
            admit(reloader.model.schema)
        if not options.small_fetches:
            guard.start()
        keep_refreshing(models, guard, admit)
        watch = stack.enter_context(Watch(cluster, options.group, outputs, health))

        consumer = open_group_consumer(cluster, options.group, small_fetches=options.small_fetches)
        guarantee = GUARANTEES[options.guarantee](kafka, consumer, options.group, record_limit)
        batch_size = BatchSize(SMALL_FETCH_RECORDS if options.small_fetches else LARGEST_BATCH)
        source = Source(consumer, guarantee, watch, health, models, batch_size, history)
        stack.callback(source.close)
        # Setting `stop` starts the shutdown's deadline, which has to hold after a failure too.
        stack.callback(stop.set)
        if options.skip_backlog:
            skip_backlog(cluster, consumer, options.group)

        publisher = Publisher(guarantee, kafka.topics, options.publish_scores)
        detector = Detector(
            source, decoders, models, history, options.carry, publisher, health, metrics
        )
        # A batch's objects form no cycles, and would only set off collections that find nothing.
        gc.freeze()
        gc.set_threshold(10 * LARGEST_BATCH)
        asyncio.run(run_app(detector, stop))
        source.finish()


def _load_models(options: Options, decoders: Decoders) -> Models:
    live = ModelReloader(options.model, decoders, options.threshold)
    shadow = ModelReloader(options.shadow, decoders) if options.shadow else None
    log.info(
        "Model %s (%s) on the %s engine, threshold %.6g, %s.",
        live.model.name,
        live.model.hash,
        live.model.engine.name,
        live.model.threshold,
        options.guarantee,
    )
    return Models(live, shadow)


def _warn_of_unread_fields(feed: FeedFile, models: Models) -> None:
    """It is no error, since the file may list fields for a model that is yet to come."""
    read = [name for one in models.by_role.values() for name in one.decoder.wanted.sources]
    if unread := [name for name in feed.fields if not closest(name, read)]:
        log.warning(
            "No model, rule or --carry reads these fields of --feed: %s.", ", ".join(unread)
        )


def _latest_or_none(cluster: Cluster) -> list[Record]:
    """They only help to check the names in rules, which is no reason to fail."""
    try:
        return latest_records(cluster)
    except KafkaException:
        return []


def _admit(history: History, options: Options, schema: Schema) -> None:
    if options.reads_only_resubmitted and schema.has_card_history:
        raise SetupError(
            "--resubmitted would score records apart from their cards' history. Have "
            "`fraudstream rekey` copy the feed, so that resubmitted records join the same topic."
        )
    history.admit(schema)


def _output_topics(topics: Topics, options: Options, models: Models) -> list[str]:
    outputs = [topics.alerts, topics.dead_letters]
    if any(reloader.model.schema.has_card_history for reloader in models.by_role.values()):
        outputs.append(topics.history)
    if options.publish_scores:
        outputs.append(topics.scores)
    if options.rules:
        outputs += topics.of_rules
    if options.shadow:
        outputs.append(topics.shadow_alerts)
    return outputs


def _prepare_to_read(cluster: Cluster, group: str) -> None:
    topics = cluster.kafka.topics
    cluster.require_feed_topic()
    cluster.ensure_topics([topics.transactions])
    cluster.require("Read", topics.transactions)
    cluster.require_group(group)
