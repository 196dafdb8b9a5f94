"""Alerts as a table that grows a line at a time."""

import logging
from collections.abc import Iterable
from typing import Any

import orjson
from rich.text import Text

from fraudcore.contract.messages import Record
from fraudstream.cli.terminal import out, plain

log = logging.getLogger(__name__)

_LINE = "{:<19}  {:<20}  {:>5}  {:>10}  {}"


def parse_alerts(records: Iterable[Record]) -> list[dict[str, Any]]:
    """In the order they were written. Anything else on the topic is reported and passed over."""
    alerts = []
    for record in sorted(records, key=lambda record: record.timestamp()[1]):
        try:
            alert = orjson.loads(record.value() or b"")
            orjson.dumps([[alert]])  # not nested too deeply to be passed on, in a page's state too
        except (orjson.JSONDecodeError, orjson.JSONEncodeError):
            alert = None
        match alert:
            case {
                "transaction_id": str(),
                "score": float() | int(),
                "amount": float() | int() | None,
                "scored_at": str(),
                "model": {"name": str(), "hash": str()},
            }:
                alerts.append(alert)
            case _:
                where = f"{record.topic()}[{record.partition()}] at {record.offset()}"
                log.warning("The record of %s is not an alert.", where)
    return alerts


def print_header() -> None:
    out.print(
        _LINE.format("SCORED AT (UTC)", "TRANSACTION", "SCORE", "AMOUNT", "REASONS"), style="bold"
    )


def _top_features(alert: dict[str, Any]) -> list[str]:
    match alert.get("reasons"):
        case [*reasons]:
            return [
                str(reason.get("feature")) for reason in reasons[:3] if isinstance(reason, dict)
            ]
    return []


def print_alert(alert: dict[str, Any]) -> None:
    line = _LINE.format(
        alert["scored_at"][:19].replace("T", " "),
        alert["transaction_id"],
        f"{alert['score']:.3f}",
        "" if alert["amount"] is None else f"{alert['amount']:,.2f}",
        " ".join(_top_features(alert)),
    )
    note = " (synthetic)" if alert.get("synthetic") else ""
    out.print(Text.assemble(plain(line), (note, "dim")))
