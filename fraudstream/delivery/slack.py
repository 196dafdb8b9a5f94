"""An alert as a message for Slack's incoming webhooks."""

import html

import orjson

from fraudcore.contract.messages import Alert
from fraudstream.cli.terminal import plain

_LONGEST_BLOCK = 3000


def slack_message(alert: Alert, kind: str) -> bytes:
    """Records' text goes only into a plain block, where it can neither link nor mention anyone."""
    headline = f"{'Fraud' if kind == 'live' else kind.title()} alert, score {alert.score:.3f}"
    if alert.amount is not None:
        headline += f", amount {alert.amount:,.2f}"
    if alert.synthetic:
        headline += " (synthetic)"
    details = html.escape("\n".join(_details(alert)), quote=False)[:_LONGEST_BLOCK]
    blocks = [
        {"type": kind, "text": {"type": "plain_text", "text": text, "emoji": False}}
        for kind, text in (("header", headline[:150]), ("section", details))
    ]
    return orjson.dumps({"text": headline, "blocks": blocks})


def _details(alert: Alert) -> list[str]:
    reasons = (f"{reason.feature} = {_spell(reason.value)}" for reason in alert.reasons)
    facts = [
        ("Transaction", alert.transaction_id),
        ("Time", alert.transacted_at),
        ("Card", alert.card and alert.card.display),
        ("Merchant", alert.merchant),
        ("Rules", "; ".join(alert.rules)),
        ("Rules on trial", "; ".join(alert.trial_rules)),
        ("Reasons", ", ".join(reasons)),
        *alert.carried.items(),
    ]
    return [plain(f"{name}: {value}") for name, value in facts if value not in (None, "")]


def _spell(value: float | str | None) -> str:
    if isinstance(value, float):
        return f"{round(value, 2):.15g}"
    return "empty" if value is None else str(value)
