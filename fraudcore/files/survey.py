"""Looks a whole file over, and chooses what to learn from."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fraudcore.contract.messages import ID_FIELD, SYNTHETIC_FIELD
from fraudcore.contract.schema import Schema, normalise
from fraudcore.errors import SetupError
from fraudcore.files import numbers
from fraudcore.files.cells import Cells, find, has, open_cells
from fraudcore.files.file import DataFile, matches

log = logging.getLogger(__name__)

MOST_TEXT_VALUES = 50
_MOST_COUNTED_VALUES = 10_000
_KAGGLE = {"label": "Class", "time": "Time", "amount": "Amount", "id": None}
_INDEX_NAME = re.compile(r"|index|unnamed: \d+|__index_level_\d+__")
_LONG_INTEGER = re.compile(r"[-+']?\d(?:[ -]?\d){11,}(?:[.,]0+)?|\d[.,]\d+[eE]\+?(?:1[1-9]|2\d)")


class _Column:
    """What a column's cells have been so far."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rows = self.blanks = self.empties = self.numbers = self.long_integers = 0
        self.values: Counter[str] = Counter()
        self.counts_up = True
        self._first = 0.0

    def add(self, cells: Sequence[str], mark: str | None) -> None:
        values = numbers.parse(cells, mark or numbers.settle_mark([cells])[0] or ".", set())
        is_number = np.isfinite(values)
        unusual = [cells[row] for row in np.flatnonzero(~(np.abs(values) < 1e11)).tolist()]
        self.blanks += sum(not cell.strip() for cell in unusual)
        self.empties += int(np.isnan(values).sum())
        self.numbers += int(is_number.sum())
        self.long_integers += sum(bool(_LONG_INTEGER.fullmatch(cell.strip())) for cell in unusual)
        if unusual and len(self.values) < _MOST_COUNTED_VALUES:
            self.values.update(filter(None, map(str.strip, cells)))
        if not self.rows:
            self._first = values[0]
        places = np.arange(self.rows, self.rows + len(cells))
        self.counts_up &= bool(is_number.all() and (values == self._first + places).all())
        self.rows += len(cells)

    @property
    def is_numeric(self) -> bool:
        """A majority decides, so that a mistyped number is reported and does not make it text."""
        return self.numbers > (self.rows - self.empties) / 2 >= self.long_integers

    @property
    def is_sometimes_empty(self) -> bool:
        return bool(self.empties if self.is_numeric else self.blanks)

    @property
    def categories(self) -> tuple[str, ...]:
        spellings = {normalise(value): value for value in sorted(self.values)}
        return tuple(spellings[key] for key in sorted(spellings))

    def objection(self) -> str | None:
        if _INDEX_NAME.fullmatch(normalise(self.name)) or self.counts_up:
            return "a row index"
        # One is enough, since a column of card numbers may be mostly placeholders.
        if self.long_integers:
            return "an integer of 12 or more digits"
        if not self.is_numeric and len(self.categories) > MOST_TEXT_VALUES:
            return f"text with more than {MOST_TEXT_VALUES} values"
        return None


def survey(file: DataFile, *, needs_label: bool = True) -> Schema:
    """Logs which columns it uses, which it leaves out, and why."""
    given = {role: getattr(file, role) or usual for role, usual in _KAGGLE.items()}
    with open_cells(file, [*filter(None, given.values()), *file.features]) as cells:
        roles = {
            role: cells.names[find(file, cells, name, f"; see --{role}")]
            for role, name in given.items()
            if name
            and (getattr(file, role) or has(cells, name) or (role == "label" and needs_label))
        }
        named = {normalise(name) for name in file.features}
        wanted = _matching(file, cells, file.features) if file.features else cells.names
        ignored = _matching(file, cells, file.ignore)
        columns = [_Column(name) for name in cells.names]
        for chunk in cells.chunks:
            for column, texts in zip(columns, chunk.columns, strict=True):
                column.add(texts, file.decimal if cells.separator else ".")
    if not columns[0].rows:
        raise SetupError(f"{file} has a header but no rows.")

    def reason(column: _Column) -> str | None:
        is_named = normalise(column.name) in named
        for role in ("label", "id", "time"):
            if column.name == roles.get(role):
                return None if role == "time" and is_named and column.is_numeric else f"the {role}"
        if column.name in ignored or column.name not in wanted:
            return "as asked"
        if normalise(column.name) in (ID_FIELD, SYNTHETIC_FIELD):
            return "a name that messages reserve"
        if column.empties == column.rows and not column.values:
            return "always empty"
        is_amount = column.name == roles.get("amount") and column.is_numeric
        return None if is_named or is_amount else column.objection()

    reasons = [(column, reason(column)) for column in columns]
    used = {column.name: column for column, why in reasons if why is None}
    if not used:
        raise SetupError(f"{file} has no column to learn from: name some with --features.")
    features = tuple(name for name in dict.fromkeys(wanted) if name in used)
    schema = Schema(
        features,
        **{role: roles.get(role) for role in _KAGGLE},
        categories={name: used[name].categories for name in features if not used[name].is_numeric},
        optional=tuple(name for name in features if used[name].is_sometimes_empty),
    )
    _report(schema, [(column.name or "(unnamed)", why) for column, why in reasons if why])
    return schema


def _matching(file: DataFile, cells: Cells, patterns: Sequence[str]) -> list[str]:
    names = []
    for pattern in patterns:
        found = [name for name in cells.names if matches(name, [pattern])]
        names += found or [cells.names[find(file, cells, pattern)]]
    return names


def _report(schema: Schema, left_out: list[tuple[str, str]]) -> None:
    lines = {
        "Numbers": ", ".join(schema.numeric),
        "Categories": ", ".join(
            f"{name} ({len(values)})" for name, values in schema.categories.items()
        ),
        "Sometimes empty": ", ".join(schema.optional),
    }
    if not schema.time:
        lines["No --time column"] = "the file's order stands in for it"
    if not schema.amount:
        lines["No --amount column"] = "fraud value will read 0"
    for reason in dict.fromkeys(why for _, why in left_out):
        lines[f"Left out, {reason}"] = ", ".join(name for name, why in left_out if why == reason)
    for heading, text in lines.items():
        if text:
            log.info("%s: %s", heading, text)
