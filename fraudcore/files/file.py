"""A file, and what the user has said about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from fraudcore.contract.schema import normalise


@dataclass(frozen=True)
class DataFile:
    path: Path
    label: str | None = None
    time: str | None = None
    amount: str | None = None
    id: str | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    encoding: str = "utf-8"
    decimal: str | None = None
    date_order: str | None = None

    def __str__(self) -> str:
        return str(self.path)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether --features or --ignore, given as `patterns`, names this column."""
    name = normalise(name)
    return any(
        name == pattern or fnmatchcase(name, pattern) for pattern in map(normalise, patterns)
    )
