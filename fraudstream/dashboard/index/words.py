"""The text that a message is found by, and the query that a person's search stands for."""

import re
from collections.abc import Iterable

from fraudcore.contract.messages import Alert, Label, Token

# SQLite would split a number at its point, so this letter takes the point's place.
_POINT = "·"
_FRACTION = re.compile(r"(?<=\d)\.(\d*?)0*(?!\d)")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")

_Value = float | str | Token | None


def words_of_alert(alert: Alert) -> str:
    values: list[_Value] = [alert.transaction_id, alert.amount, alert.card, alert.merchant]
    values += [alert.model.name, *alert.rules, *alert.trial_rules, *alert.carried.values()]
    for reason in alert.reasons:
        values += [reason.feature, reason.value]
    return _as_words(values)


def words_of_label(label: Label) -> str:
    return _as_words([label.transaction_id, label.amount, label.card, label.merchant, label.note])


def as_query(search: str) -> str:
    """Every term has to be there. Each is quoted, so that none is read as an operator."""
    terms = _plain_numbers(search).replace('"', " ").replace("\0", " ").split()
    return " ".join(f'"{term}"' for term in terms)


def _as_words(values: Iterable[_Value]) -> str:
    texts = []
    for value in values:
        if isinstance(value, Token):
            texts += [value.token, value.display or ""]
        elif isinstance(value, float):
            # It is found both as the message has it and as the page rounds it.
            texts += [repr(value), f"{value:.2f}"]
        elif value is not None:
            texts.append(str(value))
    return _plain_numbers(" ".join(texts))


def _plain_numbers(text: str) -> str:
    """Gives 1,200.50 and 1200.5 one spelling."""
    return _FRACTION.sub(_without_zeros, _THOUSANDS.sub("", text))


def _without_zeros(fraction: re.Match[str]) -> str:
    return _POINT + fraction[1] if fraction[1] else " "
