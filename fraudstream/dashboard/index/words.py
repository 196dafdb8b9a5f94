"""The text that a message is found by, and the queries that a person's search stands for."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fraudcore.contract.messages import Alert, Label, Token

# SQLite splits words at any punctuation but this, so it stands in for a number's point.
_JOINT = "·"
_FRACTION = re.compile(r"(?<=\d)\.(\d*?)0*(?!\d)")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_INNER_PUNCTUATION = re.compile(r"(?<=[^\W_])(?:[^\w\s]|_)+(?=[^\W_])")
_CARD_NUMBER = re.compile(r"(?:[\dxX*•]{8,15}|[xX*•]+)(?P<last_digits>\d{4})")

_Value = float | str | Token | None


def words_of_alert(alert: Alert) -> str:
    values: list[_Value] = [alert.transaction_id, alert.amount, alert.card, alert.merchant]
    values += [alert.model.name, *alert.rules, *alert.trial_rules, *alert.carried.values()]
    values.append(alert.transacted_at and alert.transacted_at.partition("T")[0])
    for reason in alert.reasons:
        values += [reason.feature, reason.value]
    return _as_words(values)


def words_of_label(label: Label) -> str:
    verdict = "withdrawn" if label.withdrawn else "fraud" if label.fraud else "genuine"
    values: list[_Value] = [label.transaction_id, label.amount, label.card, label.merchant]
    return _as_words([*values, verdict, label.by, label.note])


def as_queries(search: str) -> list[str]:
    """They go from strict to loose: whole names, then their parts, then the start of a word."""
    text = _plain_numbers(search).replace('"', " ").replace("\0", " ")
    if not text.strip():
        return [""]
    queries = [_every_term(_joined(text)), _every_term(text), _every_term(text) + "*"]
    if card := _CARD_NUMBER.fullmatch(re.sub("[ -]", "", search)):
        queries.append(_every_term(card["last_digits"]))
    return list(dict.fromkeys(queries))


def _every_term(text: str) -> str:
    """Each is quoted, so that none is read as an operator."""
    return " ".join(f'"{term}"' for term in text.split())


def _as_words(values: Iterable[_Value]) -> str:
    texts = []
    for value in values:
        if isinstance(value, Token):
            texts += [value.token, value.display or ""]
        elif isinstance(value, float):
            # It is found both as the message has it and as the page rounds it.
            texts += {_of_a_number(value), _of_a_number(round(value, 2))}
        elif value is not None:
            texts.append(_of_a_text(str(value)))
    return " ".join(texts)


def _of_a_number(number: float) -> str:
    return repr(number).removesuffix(".0").replace(".", _JOINT)


@lru_cache(maxsize=1000)
def _of_a_text(text: str) -> str:
    """A name such as shop-7 is also kept as one word, which is far quicker to find than two."""
    plain = _plain_numbers(text)
    joined = _joined(plain)
    return plain if joined == plain else f"{plain} {joined}"


def _joined(text: str) -> str:
    return _INNER_PUNCTUATION.sub(_JOINT, text)


def _plain_numbers(text: str) -> str:
    """Gives 1,200.50 and 1200.5 one spelling."""
    return _FRACTION.sub(_without_zeros, _THOUSANDS.sub("", text))


def _without_zeros(fraction: re.Match[str]) -> str:
    return _JOINT + fraction[1] if fraction[1] else ""
