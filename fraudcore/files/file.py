"""A table's files, and what the user has said about them."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from fraudcore.contract.names import loosen, normalise
from fraudcore.contract.rule_values import RuleFields
from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError

# Spark, Hadoop, spreadsheets and people leave these beside the data.
_NOT_DATA = re.compile(r"[._]|~\$|readme|licen[cs]e|thumbs\.db$|desktop\.ini$|.*\.(md|pdf|crc)$")


@dataclass(frozen=True)
class DataFile:
    paths: Sequence[Path]
    """Files and folders. Together they are one table."""
    label: str | None = None
    labels: Path | None = None
    """This table of labels takes the place of the label column."""
    unlabelled_are_genuine: bool = False
    time: str | None = None
    amount: str | None = None
    id: str | None = None
    card: str | None = None
    merchant: str | None = None
    label_delay_s: float | None = None
    history: Path | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    fraud_value: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None
    time_style: TimeStyle = field(default_factory=TimeStyle)
    omits_nulls: bool = False
    for_rules: RuleFields = field(default_factory=RuleFields)
    """These are read too, if the table has them."""

    def __str__(self) -> str:
        first, *others = self.paths
        return f"{first} (and {len(others)} more)" if others else str(first)

    def leaves_out(self, name: str) -> bool:
        """Whether --ignore names it, or --features is given and does not."""
        return matches(name, self.ignore) or not matches(name, self.features or ["*"])

    def names_feature(self, name: str) -> bool:
        """Whether --features names it in full. A pattern such as V* does not."""
        return loosen(name) in map(loosen, self.features)

    @cached_property
    def checksum(self) -> str:
        """It is that of all the table's files, joined in their order."""
        digest = hashlib.sha256()
        for path in self.parts():
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()

    def parts(self) -> list[Path]:
        """Every file, in the order given. Those of a folder come in the order of their names."""
        parts: dict[Path, Path] = {}
        for path in self.paths:
            for part in _files_in(path):
                if part.resolve() in parts:
                    raise SetupError(f"{part} is given twice, so its rows would count twice.")
                parts[part.resolve()] = part
        return list(parts.values())


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Whether an option such as --features, given as `patterns`, names this column."""
    return any(
        loosen(name) == loosen(pattern) or fnmatchcase(normalise(name), normalise(pattern))
        for pattern in patterns
    )


def _files_in(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise SetupError(f"{path} is not a file." if path.exists() else f"No such file: {path}.")
    files = _files_below(path)
    if not files:
        raise SetupError(f"The folder {path} holds no data file.")
    return files


def _files_below(folder: Path) -> list[Path]:
    files = []
    for entry in sorted(folder.iterdir(), key=_in_number_order):
        if not _NOT_DATA.match(entry.name.lower()):
            files += _files_below(entry) if entry.is_dir() else _files_in(entry)
    return files


def _in_number_order(path: Path) -> str:
    """Puts day-2 before day-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name)
