from dataclasses import replace
from typing import Annotated, Literal

from typer import Option

from fraudcore.kafka.settings import Kafka
from fraudstream.cli.data_options import names
from fraudstream.cli.feed_options import FeedOption, RegistryOption, open_feed
from fraudstream.cli.options import (
    DEFAULT_MODEL,
    GroupOption,
    GuaranteeOption,
    ModelOption,
    RulesOption,
    positive,
    share,
    with_kafka_and_secret,
)
from fraudstream.cli.terminal import set_up_logging
from stream.ops import DEFAULT_HTTP
from stream.ops.shutdown import stop_on_signal


@with_kafka_and_secret
def worker(
    kafka: Kafka,
    model: ModelOption = DEFAULT_MODEL,
    rules: RulesOption = None,
    feed_file: FeedOption = None,
    schema_registry: RegistryOption = None,
    resubmitted: Annotated[
        bool, Option("--resubmitted", help="Read resubmitted dead letters, not the --feed's topic.")
    ] = False,
    shadow: Annotated[
        str | None, Option(help="A second model, whose alerts go only to the shadow-alerts topic.")
    ] = None,
    group: GroupOption = None,
    threshold: Annotated[
        float | None, Option(help="Alert from this score, not the bundle's.", callback=share)
    ] = None,
    start: Annotated[
        Literal["earliest", "latest"], Option(help="Where a new group begins.")
    ] = "earliest",
    guarantee: GuaranteeOption = "at-least-once",
    publish_scores: Annotated[
        bool, Option("--publish-scores", help="Also publish every transaction's score.")
    ] = False,
    carry: Annotated[
        list[str] | None, Option(help="Copy this field, or path, into alerts. Cards are masked.")
    ] = None,
    http: Annotated[
        str | None,
        Option(help="HOST:PORT for health and metrics, or off.", show_default=DEFAULT_HTTP),
    ] = None,
    stall_timeout: Annotated[
        float,
        Option(
            help="Exit after these seconds without progress; /healthz fails halfway.",
            callback=positive,
        ),
    ] = 60,
    small_fetches: Annotated[
        bool,
        Option("--small-fetches", help="Fetch little at a time, for large compressed records."),
    ] = False,
    log_format: Annotated[Literal["text", "json"], Option(help="How to log.")] = "text",
) -> None:
    """Score transactions and publish alerts. Start more of them to scale out."""
    set_up_logging(log_format)
    stop = stop_on_signal()
    from stream.worker import Options, run

    kafka, feed = open_feed(kafka, feed_file, schema_registry)
    group = group or kafka.topics.workers_group
    reads_only_resubmitted = resubmitted and kafka.topics.has_own_feed
    if reads_only_resubmitted:
        kafka = replace(kafka, topics=replace(kafka.topics, feed=None))
        group += "-resubmitted"
    options = Options(
        model=model,
        shadow=shadow,
        rules=rules,
        threshold=threshold,
        carry=names(carry),
        feed=feed,
        reads_only_resubmitted=reads_only_resubmitted,
        group=group,
        guarantee=guarantee,
        skip_backlog=start == "latest",
        publish_scores=publish_scores,
        small_fetches=small_fetches,
        stall_timeout_s=stall_timeout,
        http=http,
    )
    run(kafka, options, stop)
