import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from fraudcore.contract.sensitive import mask_card_numbers, quotable
from fraudcore.contract.times import EARLIEST_DATE_S, TimeStyle
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.data_options import (
    DateOrderOption,
    DecimalOption,
    EncodingOption,
    FraudValueOption,
    TimeFormatOption,
    TimeUnitOption,
)
from fraudstream.cli.feed_options import FeedOption, RegistryOption, open_feed
from fraudstream.cli.options import MODEL_HELP, with_kafka_and_secret
from fraudstream.cli.terminal import plain

log = logging.getLogger(__name__)

app = Typer(help="Send labels to Kafka.")


@app.command("import")
@with_kafka_and_secret
def import_(
    file: Annotated[Path, Argument(help="A table of transaction_id, fraud and known_at.")],
    kafka: Kafka,
    model: Annotated[str | None, Option(help=MODEL_HELP)] = None,
    id_: Annotated[str | None, Option("--id", help="Another column for transaction_id.")] = None,
    label: Annotated[str | None, Option(help="Another column for fraud.")] = None,
    known_at: Annotated[str | None, Option(help="Another column for known_at.")] = None,
    all_fraud: Annotated[
        bool, Option("--all-fraud", help="The file has no column fraud, and lists only frauds.")
    ] = False,
    known_now: Annotated[
        bool, Option("--known-now", help="No column is known_at, so they count from now.")
    ] = False,
    only_matched: Annotated[
        bool, Option("--only-matched", help="Send no row that matches nothing.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be sent.")] = False,
    force: Annotated[bool, Option("--force", help="Send them even if none matches.")] = False,
    fraud_value: FraudValueOption = None,
    time_format: TimeFormatOption = None,
    time_unit: TimeUnitOption = None,
    date_order: DateOrderOption = None,
    encoding: EncodingOption = "utf-8",
    decimal: DecimalOption = None,
    feed_file: FeedOption = None,
    registry_url: RegistryOption = None,
) -> None:
    """Send a chargeback file as labels, and list the rows that match no transaction."""
    from fraudcore.files.labels import read_labels, unread_date_column
    from fraudstream.learning import importing
    from models.bundle import load

    table = DataFile(
        [file],
        id=id_,
        label=label,
        time=known_at,
        fraud_value=fraud_value,
        encoding=encoding,
        decimal=decimal,
        time_style=TimeStyle(time_format, time_unit, date_order),
    )
    schema = load(model).schema if model else None
    unit = schema.time_style.unit if schema else None
    rows = read_labels(table, unit, are_all_frauds=all_fraud)
    if not (model or time_unit) and any(row.known_at < EARLIEST_DATE_S for row in rows):
        raise SetupError(
            f"{file} has a known_at that is no date from 1990 on. If it is a count, say of what "
            "with --time-unit, or give the workers' --model."
        )
    if not known_now and (column := unread_date_column(table)):
        raise SetupError(
            f"{file} has no column known_at. If {quotable(column)} says when each became known, "
            "name it with --known-at. Otherwise pass --known-now."
        )
    kafka, feed = open_feed(kafka, feed_file, registry_url)
    cluster = wait_for_cluster(kafka)
    cluster.require_feed_topic()
    prepared = importing.prepare(cluster, rows, schema, feed)
    for row, _ in prepared.unmatched:
        print(plain(f"{row.place}: no match for {mask_card_numbers(row.transaction_id)}"))
    for row in prepared.overtaken:
        log.warning(
            "%s has no effect: an imported label with a later date says otherwise.", row.place
        )
    if prepared.unmatched and not (prepared.matched or prepared.repeated or force or only_matched):
        raise SetupError(
            "No id is that of an alert or a transaction on Kafka, so nothing was sent. Check --id, "
            "--model and the ids' case. If the transactions are only too old, pass --force."
        )
    labels = prepared.matched + [label for _, label in prepared.unmatched if not only_matched]
    if not dry_run:
        importing.send(cluster, labels)
    log.info(
        "%s: %s. Matched: %s. Unmatched: %s. There already: %s.",
        "Would be sent" if dry_run else "Sent",
        f"{len(labels):,}",
        f"{len(prepared.matched):,}",
        f"{len(prepared.unmatched):,}",
        f"{prepared.repeated:,}",
    )
