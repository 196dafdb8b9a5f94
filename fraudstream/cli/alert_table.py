"""Alerts as a table that grows a line at a time."""

import logging
from collections.abc import Iterable

from rich.text import Text

from fraudcore.contract.messages import Alert, Origin, Record
from fraudcore.contract.reading import ReceivedAlert, read_alert
from fraudstream.cli.terminal import out, plain

log = logging.getLogger(__name__)

_LINE = "{:<19}  {:<20}  {:>5}  {:>10}  {}"
_REASONS_SHOWN = 3


def parse_alerts(records: Iterable[Record]) -> list[ReceivedAlert]:
    """Returns them in the order of writing. Anything else on the topic is reported and skipped."""
    alerts = []
    for record in sorted(records, key=lambda record: Origin.of(record).timestamp):
        if received := read_alert(record.value()):
            alerts.append(received)
        else:
            where = f"{record.topic()}[{record.partition()}] at {record.offset()}"
            log.warning("The record of %s is not an alert.", where)
    return alerts


def print_header() -> None:
    line = _LINE.format("SCORED AT (UTC)", "TRANSACTION", "SCORE", "AMOUNT", "REASONS")
    out.print(line, style="bold")


def print_alert(alert: Alert) -> None:
    line = _LINE.format(
        alert.scored_at[:19].replace("T", " "),
        alert.transaction_id,
        f"{alert.score:.3f}",
        "" if alert.amount is None else f"{alert.amount:,.2f}",
        " ".join(reason.feature for reason in alert.reasons[:_REASONS_SHOWN]),
    )
    note = " (synthetic)" if alert.synthetic else ""
    out.print(Text.assemble(plain(line), (note, "dim")))
