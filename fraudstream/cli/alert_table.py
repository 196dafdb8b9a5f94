"""Alerts as a table that grows a line at a time."""

from rich.text import Text

from fraudcore.contract.messages import Alert
from fraudstream.cli.terminal import out, plain

_LINE = "{:<19}  {:<20}  {:>5}  {:>10}  {}"
_REASONS_SHOWN = 3


def print_header() -> None:
    line = _LINE.format("SCORED AT (UTC)", "TRANSACTION", "SCORE", "AMOUNT", "REASONS")
    out.print(line, style="bold")


def print_alert(alert: Alert) -> None:
    rules = [f"[{name}]" for name in alert.rules]
    rules += [f"[trial: {name}]" for name in alert.trial_rules]
    line = _LINE.format(
        alert.scored_at[:19].replace("T", " "),
        alert.transaction_id,
        f"{alert.score:.3f}",
        "" if alert.amount is None else f"{alert.amount:,.2f}",
        " ".join([*rules, *(reason.feature for reason in alert.reasons[:_REASONS_SHOWN])]),
    )
    note = " (synthetic)" if alert.synthetic else ""
    out.print(Text.assemble(plain(line), (note, "dim")))
