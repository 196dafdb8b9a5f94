"""JSON Lines: one object a line. It is opened as a record is, and a nested value has a path."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from fraudcore.contract.envelopes import Envelopes
from fraudcore.contract.names import loosen
from fraudcore.contract.paths import flatten
from fraudcore.contract.values import NoValue
from fraudcore.errors import BadRecordError, SetupError
from fraudcore.files.cells import MOST_COLUMNS, Cells, Chunk, Request
from fraudcore.files.formats.lines import Lines

BLOCK_CHARACTERS = 1_000_000

_Block = dict[int, dict[str, Any]]
"""Flattened objects, by their lines."""


def read_json_lines(path: Path, text: IO[str], *, omits_nulls: bool) -> Cells:
    objects = _Objects(path)
    names = _names(objects.blocks(text), omits_nulls)
    text.seek(0)
    absent = None if omits_nulls else NoValue.ABSENT

    def column(block: _Block, name: str) -> list[Any]:
        return [row[name] if name in row else _beneath(row, name, absent) for row in block.values()]

    def chunks(request: Request) -> Iterator[Chunk]:
        for block in objects.blocks(text):
            wanted = [names[place] for place in request.places]
            if omits_nulls and len(wanted) > 1:
                _refuse_other_layouts(path, block, wanted)
            columns = {place: column(block, names[place]) for place in request.places}
            arrays = {
                place: np.array(values, np.float64)
                for place, values in columns.items()
                if request.takes_an_array(place) and set(map(type, values)) <= {float, int}
            }
            yield Chunk(columns | arrays, list(block), partial(_cell, columns))

    return Cells(path, names, chunks)


def _cell(columns: dict[int, list[Any]], row: int, place: int) -> Any:
    return columns[place][row]


class _Objects:
    """Flattens each line. A name keeps the spelling that it first had."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._envelopes = Envelopes()
        self._spellings: dict[str, str] = {}
        """By the loose form of each."""
        self._own_columns: set[str] = set()

    def blocks(self, text: IO[str]) -> Iterator[_Block]:
        lines = Lines(self._path, text)
        while taken := lines.take(BLOCK_CHARACTERS):
            numbered = zip(taken.numbers, taken.lines, strict=True)
            if block := {
                number: self._row(number, line) for number, line in numbered if line.strip()
            }:
                yield block

    def _row(self, number: int, line: str) -> dict[str, Any]:
        try:
            row = flatten(self._envelopes.open_json(line.encode()))
        except BadRecordError as error:
            raise SetupError(f"{self._path}, line {number}: {error}") from None
        if row.keys() <= self._own_columns:
            return row
        return {self._column_for(name, row): value for name, value in row.items()}

    def _column_for(self, name: str, row: dict[str, Any]) -> str:
        """Two spellings in one row are two columns."""
        if name in self._own_columns:
            return name
        first = self._spellings.get(loosen(name))
        if first is not None and first not in row:
            return first
        if len(self._own_columns) <= MOST_COLUMNS:
            self._spellings.setdefault(loosen(name), name)
            self._own_columns.add(name)
        return name


def _refuse_other_layouts(path: Path, block: _Block, wanted: list[str]) -> None:
    """A line with none of the fields is laid out otherwise, and is not just empty."""
    paths = {*wanted, *(parent for name in wanted for parent in _parents(name))}
    for line, row in block.items():
        if paths.isdisjoint(row):
            raise SetupError(
                f"{path}, line {line}: it has none of the fields, such as {wanted[0]}."
            )


def _names(blocks: Iterator[_Block], omits_nulls: bool) -> list[str]:
    """A name may first appear late only if nulls are left out, or inside what has been null."""
    names: dict[str, Any] = {}
    for block in blocks:
        for row in block.values():
            names.update((name, value) for name, value in row.items() if names.get(name) is None)
        parents = {parent for name in names for parent in _parents(name)}
        unknown = [name for name in names if names[name] is None and name not in parents]
        if len(names) > MOST_COLUMNS or not (omits_nulls or unknown):
            break
    return [name for name in names if name not in parents]


def _beneath(row: dict[str, Any], name: str, absent: NoValue | None) -> NoValue | None:
    """Whatever lies beneath a null is null too."""
    is_null = any(row.get(parent, absent) is None for parent in _parents(name))
    return None if is_null else absent


def _parents(name: str) -> list[str]:
    return [name[:place] for place, character in enumerate(name) if character == "."]
