"""Which of a transaction's labels count. History, training and the dashboard all go by this."""

import math
from collections.abc import Iterable
from typing import Protocol, TypeVar

from fraudcore.contract.durations import DAY_S
from fraudcore.contract.messages import Alert, Label

LABELS_KEPT_S = 400 * DAY_S
"""This holds a year to learn from. Alerts are kept as long, so that a late label finds its own."""
LONGEST_NOTE = 2000


class Dated(Protocol):
    @property
    def known_at(self) -> float: ...
    @property
    def is_review(self) -> bool: ...


_Label = TypeVar("_Label", bound=Dated)


def in_force(labels: Iterable[_Label]) -> list[_Label]:
    """Takes one transaction's labels as they were sent. Each that it returns replaces the last.

    A person's verdict counts only until any other label, such as a chargeback, is known.
    """
    counted: list[_Label] = []
    for label in sorted(labels, key=_undated_last):
        is_overridden = label.is_review and counted and not counted[-1].is_review
        if not is_overridden:
            counted.append(label)
    return counted


def _undated_last(label: Dated) -> float:
    return math.inf if math.isnan(label.known_at) else label.known_at


def label_for(alert: Alert, *, fraud: bool) -> Label:
    """Makes a label with all that history needs to count it."""
    return Label(
        transaction_id=alert.transaction_id,
        fraud=fraud,
        amount=alert.amount,
        transaction_time=alert.transaction_time,
        synthetic=alert.synthetic,
        card=alert.card,
        merchant=alert.merchant,
        fields=dict(alert.fields),
        replay=alert.replay,
    )
