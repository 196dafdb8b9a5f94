"""Every load test ends with the same four figures."""

from dataclasses import dataclass

PATIENCE_S = 30
"""A run that sees no progress for this long takes the rest for missing."""


@dataclass(frozen=True)
class DeliveryCounts:
    sent: int
    scored: int
    missing: int
    duplicated: int
