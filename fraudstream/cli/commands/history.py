from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from fraudcore.errors import SetupError
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.dates import moment_in_table
from fraudstream.cli.feed_options import FeedOption, open_feed
from fraudstream.cli.options import (
    DataArgument,
    GroupOption,
    ModelOption,
    with_kafka_and_secret,
)

if TYPE_CHECKING:
    from fraudcore.contract.schema import Schema

app = Typer(help="Start the stream's card history from a file, or move it.")

PartitionerOption = Annotated[
    Literal["murmur2", "crc32"] | None,
    Option(help="Your producers': Java's or librdkafka's.", show_default="found from the feed"),
]


@app.command()
@with_kafka_and_secret
@with_file_options
def load(
    data: DataArgument,
    kafka: Kafka,
    describe: Describe,
    model: ModelOption,
    until: Annotated[str | None, Option(help="Take only the rows before this date.")] = None,
    feed_file: FeedOption = None,
    partitioner: PartitionerOption = None,
) -> None:
    """Fill the history from a table. It replaces an earlier load, and workers may be running."""
    from fraudcore.files.for_history import read_for_history
    from fraudstream.history.loading import load

    file, trained = describe(data), _schema_with_history(model)
    until_s = moment_in_table("--until", until, file, trained)
    kafka, _ = open_feed(kafka, feed_file)
    schema, rows = read_for_history(file, trained)
    cluster = wait_for_cluster(kafka)
    cluster.require_feed_topic()
    cluster.ensure_topics([kafka.topics.transactions])
    load(cluster, schema, rows, until_s, partitioner)


@app.command()
@with_kafka_and_secret
def move(
    kafka: Kafka,
    model: ModelOption,
    group: GroupOption = None,
    feed_file: FeedOption = None,
    partitioner: PartitionerOption = None,
) -> None:
    """Lay the history out for the topic's present partitions. Stop the workers first."""
    from fraudstream.history.moving import move

    schema = _schema_with_history(model)
    if not schema.has_card_history:
        raise SetupError(f"{model} keeps no history by card, so there is nothing to move.")
    kafka, _ = open_feed(kafka, feed_file)
    move(wait_for_cluster(kafka), schema, group or kafka.topics.workers_group, partitioner)


def _schema_with_history(model: str) -> "Schema":
    from models.bundle import load

    schema = load(model).schema
    if not schema.span_s:
        raise SetupError(f"{model} has no history: train it with --card or --merchant.")
    return schema
