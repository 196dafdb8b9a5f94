import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, TYPE_CHECKING, Annotated, Any

from typer import Option

from fraudcore.contract.durations import spell_span
from fraudcore.contract.messages import ID_FIELD
from fraudcore.contract.times import read_date, spell_time
from fraudcore.errors import SetupError
from fraudcore.kafka.settings import Kafka
from fraudcore.kafka.waiting import wait_for_cluster
from fraudstream.cli.data_options import names
from fraudstream.cli.dates import moment
from fraudstream.cli.feed_options import FeedOption, RegistryOption, open_feed
from fraudstream.cli.options import DEFAULT_MODEL, ModelOption, with_kafka

if TYPE_CHECKING:
    from fraudcore.contract.feed_file import FeedFile
    from fraudcore.contract.schema import Schema
    from fraudstream.learning.exporting import TransactionExport

log = logging.getLogger(__name__)

_USUAL_DELAY = "30d"


@with_kafka
def export(
    kafka: Kafka,
    out: Annotated[Path, Option(help="A folder for transactions.jsonl and labels.jsonl.")],
    model: ModelOption = DEFAULT_MODEL,
    start: Annotated[str | None, Option("--from", help="The first date to take.")] = None,
    until: Annotated[str | None, Option(help="Take only transactions before this date.")] = None,
    carry: Annotated[
        list[str] | None, Option(help="Write these fields too, beside those that the model reads.")
    ] = None,
    feed_file: FeedOption = None,
    registry_url: RegistryOption = None,
) -> None:
    """Write a period's transactions and the labels from Kafka, for train and evaluate."""
    from fraudstream.learning.exporting import TransactionExport
    from fraudstream.learning.exporting_labels import export_labels
    from models.bundle import load

    schema = load(model).schema
    style = schema.time_style
    period = moment("--from", start, style), moment("--until", until, style)
    kafka, feed = open_feed(kafka, feed_file, registry_url)
    paths = out / "transactions.jsonl", out / "labels.jsonl"
    if paths[0].exists():
        raise SetupError(
            f"{paths[0]} exists, and Kafka may no longer have its rows: choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    cluster = wait_for_cluster(kafka)
    with _whole_or_absent(paths[0]) as transactions_file, _whole_or_absent(paths[1]) as labels_file:
        export = TransactionExport(schema, names(carry), *period, transactions_file)
        export.run(cluster, feed)
        _report(export, kafka.topics.transactions, style.unit)
        export_labels(cluster, export.exported, style.unit, labels_file)
    words = [str(paths[0]), "--labels", str(paths[1]), *_roles(schema)]
    words += _spellings(schema, feed, export.exported.example_time)
    if not schema.time:
        log.warning(
            "These rows have no time, so train cannot leave out those too recent to have a label. "
            "Once their chargebacks have all come, add --unlabelled-are-genuine."
        )
    log.info("To train on them, with the time that your labels take as --label-delay:")
    print(shlex.join(["fraudstream", "train", *words, "--out", str(out / "model")]))


@contextmanager
def _whole_or_absent(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner may read the file, since transactions hold card numbers."""
    with NamedTemporaryFile(dir=path.parent, prefix=".export-", delete=False) as file:
        try:
            yield file
            file.flush()
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)


def _report(export: "TransactionExport", topic: str, unit: str | None) -> None:
    exported = export.exported
    if export.refused:
        message = "Left out %s records that the model cannot read. `fraudstream check` says why."
        log.warning(message, f"{export.refused:,}")
    if export.without_a_time:
        log.warning(
            "Left out %s that have no time, which training needs.", f"{export.without_a_time:,}"
        )
    if not exported.traffic:
        raise SetupError(f"{topic} has no transaction of that period that the --model can read.")
    if export.of_other_traffic:
        log.info("Left out %s replayed or synthetic records.", f"{export.of_other_traffic:,}")
    if not exported.traffic.is_real:
        log.warning("These transactions are synthetic.")
    first, last = spell_time(exported.first_time, unit), spell_time(exported.last_time, unit)
    log.info("Wrote %s transactions, from %s to %s.", f"{len(exported.ids):,}", first, last)


def _roles(schema: "Schema") -> list[str]:
    delay = _USUAL_DELAY if schema.label_delay_s is None else spell_span(schema.label_delay_s)
    options = {
        "--id": schema.id or ID_FIELD,
        "--time": schema.time,
        "--amount": schema.amount,
        "--card": schema.card,
        "--merchant": schema.merchant,
        "--category": ",".join(schema.categories),
        "--label-delay": schema.time and delay,
    }
    return _as_words(options)


def _spellings(schema: "Schema", feed: "FeedFile", example_time: Any) -> list[str]:
    """A replay writes dates in ISO form, whatever the model's own style is."""
    style = schema.time_style
    options = {
        "--time-format": style.format if read_date(example_time, style) else None,
        "--time-unit": style.unit,
        "--date-order": style.order,
        "--decimal": feed.decimal if feed.decimal != "." else None,
    }
    return _as_words(options)


def _as_words(options: dict[str, str | None]) -> list[str]:
    return [word for option, value in options.items() if value for word in (option, value)]
