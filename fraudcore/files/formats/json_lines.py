"""JSON Lines: one object a line. It is parsed as a record is, and a nested value has a path."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from fraudcore.contract.json_text import parse_json
from fraudcore.contract.paths import flatten
from fraudcore.contract.values import NoValue
from fraudcore.errors import BadRecordError, SetupError
from fraudcore.files.cells import MOST_COLUMNS, Cells, Chunk, Request
from fraudcore.files.formats.lines import Lines

BLOCK_CHARACTERS = 1_000_000

_Block = dict[int, dict[str, Any]]
"""Flattened objects, by their lines."""


def read_json_lines(path: Path, text: IO[str], *, omits_nulls: bool) -> Cells:
    names = _names(_blocks(path, text), omits_nulls)
    text.seek(0)
    absent = None if omits_nulls else NoValue.ABSENT

    def column(block: _Block, name: str) -> list[Any]:
        return [row[name] if name in row else _beneath(row, name, absent) for row in block.values()]

    def chunks(request: Request) -> Iterator[Chunk]:
        for block in _blocks(path, text):
            columns = {place: column(block, names[place]) for place in request.places}
            yield Chunk(columns, list(block))

    return Cells(path, names, chunks)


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


def _blocks(path: Path, text: IO[str]) -> Iterator[_Block]:
    lines = Lines(path, text)
    while taken := lines.take(BLOCK_CHARACTERS):
        numbered = zip(taken.numbers, taken.lines, strict=True)
        if block := {number: _row(path, number, line) for number, line in numbered if line.strip()}:
            yield block


def _row(path: Path, line: int, text: str) -> dict[str, Any]:
    try:
        document = parse_json(text)
    except BadRecordError as error:
        raise SetupError(f"{path}, line {line}: {error}") from None
    if not isinstance(document, dict):
        raise SetupError(f"{path}, line {line}: it is JSON, but not an object.")
    return flatten(document)
