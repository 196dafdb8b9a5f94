"""Every load test ends with the same four figures."""

from dataclasses import dataclass

STALL_TIMEOUT_S = 30
"""A run that sees no progress for this long counts the remaining transactions as missing."""


@dataclass(frozen=True)
class DeliveryCounts:
    sent: int
    scored: int
    missing: int
    duplicated: int
