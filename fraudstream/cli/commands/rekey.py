import logging
from dataclasses import replace
from typing import Annotated

from typer import Option

from fraudcore.errors import SetupError
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.feed_options import FeedOption, RegistryOption, open_feed
from fraudstream.cli.options import ModelOption, with_kafka
from stream.ops.shutdown import stop_on_signal

log = logging.getLogger(__name__)


@with_kafka
def rekey(
    kafka: Kafka,
    model: ModelOption,
    feed_file: FeedOption = None,
    schema_registry: RegistryOption = None,
    exit_at_end: Annotated[
        bool, Option("--exit-at-end", help="Copy what is there, and exit.")
    ] = False,
) -> None:
    """Copy your topic to PREFIXtransactions, keyed by card, as history needs. Run only one."""
    from fraudstream.history.rekeying import Rekeying
    from models.bundle import load
    from stream.decode.decoders import Decoders

    schema = load(model).schema
    kafka, feed = open_feed(kafka, feed_file, schema_registry)
    as_source = replace(kafka.topics, feed=feed.topic)
    if not schema.card:
        raise SetupError(f"{model} was trained without --card, so it needs no rekeying.")
    if not (as_source.has_own_feed and feed.rekeyed):
        raise SetupError(
            "Give a --feed file with your own `topic`, to copy from, and `rekeyed = true`, so "
            f"that workers read the copy in {kafka.topics.prefix}transactions."
        )
    cluster = wait_for_cluster(kafka)
    cluster.require_feed_topic(as_source)
    source = as_source.transactions
    stop = stop_on_signal()
    with Reader(cluster, source, Start(), kafka.topics.prefix + "rekey") as reader:
        rekeying = Rekeying(cluster, reader, Decoders(feed, kafka.registry), schema)
        log.info("Copying %s to %s, keyed by %s.", source, kafka.topics.transactions, schema.card)
        for _ in rekeying.steps(exit_at_end=exit_at_end):
            if stop.is_set():
                break
        rekeying.finish()
    log.info(
        "Copied %s records. %s had no card and time to be read, and kept their keys.",
        f"{rekeying.copied:,}",
        f"{rekeying.without_a_card:,}",
    )
