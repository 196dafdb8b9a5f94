"""CSV and its kin, a block of lines at a time.

pandas reads a block in which each line is one whole row. It pads short rows in silence and does
not know their lines, so every other block goes to the csv module, which does neither.
"""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from fraudcore.contract.values import as_text
from fraudcore.errors import SetupError
from fraudcore.files.cells import LONGEST_ROW, Cells, Chunk, Column, Request
from fraudcore.files.formats.header import HEADER_WITHIN_LINES, Landmarks, headings
from fraudcore.files.formats.lines import Block, Lines, too_long

BLOCK_CHARACTERS = 2_000_000
# Each column of a block costs pandas some time, however few its rows are.
_BLOCK_CHARACTERS_PER_COLUMN = 10_000
_KEPT_BUFFER_BYTES = 30_000_000
_SEPARATORS = ",;\t|"
# This cell is added to each line. It lands in the last column only if the row has the right width.
_END_OF_ROW = "\x1e"
# Before 3.1, pandas' default could miss a float's last digits, which a record's parser keeps.
_PANDAS_VERSION = tuple(int(part) for part in pd.__version__.split(".")[:2])
_EVERY_DIGIT: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}

csv.field_size_limit(LONGEST_ROW)


def read_delimited(path: Path, text: IO[str], landmarks: Landmarks) -> Cells:
    _reuse_memory()
    lines = Lines(path, text)
    head = list(islice(iter(lines.take_one, None), HEADER_WITHIN_LINES))
    if not any(map(str.strip, head)):
        return Cells(path, [], lambda _: iter(()))

    def likeness(candidate: tuple[int, str]) -> tuple[int, ...]:
        line, separator = candidate
        return landmarks.likeness(_split(head[line], separator), line)

    line, separator = max(product(range(len(head)), _SEPARATORS), key=likeness)
    names = headings(_split(head[line], separator))
    body = _Body(path, lines, separator, len(names))
    rest = "".join(f"{text}\n" for text in head[line + 1 :])
    first = Block(rest, range(line + 2, len(head) + 1))
    return Cells(path, names, partial(body.chunks, first), separator)


def _reuse_memory() -> None:
    """Saves a fifth of the time to read a large file, and costs nothing where it does not help.

    glibc gives large buffers back to the system, and then faults each block's in again. Once it has
    freed one of some size, it keeps the smaller ones.
    """
    np.empty(_KEPT_BUFFER_BYTES, np.uint8)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


class _Body:
    """The lines below the header."""

    def __init__(self, path: Path, lines: Lines, separator: str, width: int) -> None:
        self._path = path
        self._lines = lines
        self._separator = separator
        self._width = width

    def chunks(self, first: Block, request: Request) -> Iterator[Chunk]:
        # The first block is small, since its numbers are read slowly, to learn their decimal mark.
        characters = max(BLOCK_CHARACTERS, self._width * _BLOCK_CHARACTERS_PER_COLUMN)
        for block in chain([first], iter(partial(self._lines.take, characters), None)):
            chunk = self._read_quickly(block, request) or self._read_with_care(block, request)
            if chunk.lines:
                yield chunk

    def _read_quickly(self, block: Block, request: Request) -> Chunk | None:
        """Returns None unless each line is one whole row with something in it."""
        content = block.text.replace("\n", f"{self._separator}{_END_OF_ROW}\n").encode()
        if b"\0" in content or request.mark == self._separator:
            return None
        empty_cells: Any = {place: [""] for place in request.numbers - request.values}
        try:
            frame: Any = pd.read_csv(
                io.BytesIO(content),
                sep=self._separator,
                header=None,
                usecols=[*request.places, self._width],
                dtype=dict.fromkeys([*request.values, self._width], object),
                na_values=empty_cells,
                keep_default_na=False,
                decimal=request.mark,
                skipinitialspace=True,
                low_memory=False,
                **_EVERY_DIGIT,
            )
        except (ValueError, OverflowError):
            return None
        ends = frame[self._width].tolist() if self._width in frame else None
        if ends != [_END_OF_ROW] * len(block.numbers):
            return None
        columns = {place: _column(frame[place]) for place in request.places}
        arrays_first = sorted(columns.values(), key=lambda column: isinstance(column, list))
        if _may_have_a_blank_row(arrays_first):
            return None
        return Chunk(
            columns,
            block.numbers,
            written=lambda row, place: _split(block.lines[row], self._separator)[place],
        )

    def _read_with_care(self, block: Block, request: Request) -> Chunk:
        """If the block ends inside a quoted cell, this reads on to the end of that row."""
        rows = []
        row_lines = []
        waiting = deque(block.lines)
        line = block.numbers.start
        while waiting:
            row, line_count = self._read_row(waiting, line)
            if any(map(str.strip, row)):
                self._check_width(row, line)
                rows.append(row)
                row_lines.append(line)
            line += line_count
        return Chunk.of_rows(rows, row_lines, request)

    def _read_row(self, waiting: deque[str], line: int) -> tuple[list[str], int]:
        """Returns the cells, and how many lines they take."""
        reader = csv.reader(
            self._lines_of_a_row(waiting, line),
            delimiter=self._separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            return next(reader), reader.line_num
        except csv.Error as error:
            raise SetupError(
                f"{self._path}, line {line}: {error}. Is it cut off, or is a quote unmatched?"
            ) from None

    def _lines_of_a_row(self, waiting: deque[str], line: int) -> Iterator[str]:
        size = 0
        while (text := waiting.popleft() if waiting else self._lines.take_one()) is not None:
            size += len(text) + 1
            if size > LONGEST_ROW + 1:
                raise too_long(self._path, line, " Is a quote unmatched?")
            yield text + "\n"

    def _check_width(self, row: list[str], line: int) -> None:
        where = f"{self._path}, line {line}"
        if (
            self._width > 1
            and not any(row[1:])
            and len(_split(row[0], self._separator)) == self._width
        ):
            raise SetupError(
                f"{where}: the whole row is in quotes, as one cell. A spreadsheet does that to a "
                "file that it has not split into columns: export it again."
            )
        if len(row) < self._width or any(row[self._width :]):
            hint = "Is it cut off?" if len(row) < self._width else "Is a quote missing?"
            raise SetupError(
                f"{where}: {len(row)} cells, where the header has {self._width}. {hint}"
            )


def _column(series: "pd.Series[Any]") -> Column:
    """pandas gives an empty cell as NaN where it was asked for numbers, which means the same."""
    if series.dtype.kind in "fiu":
        return np.array(series, np.float64)
    return series.tolist()


def _may_have_a_blank_row(columns: Iterable[Column]) -> bool:
    """The first column with no empty cell rules that out, and it is nearly always the first."""
    blank_rows = None
    for column in columns:
        if isinstance(column, np.ndarray):
            empty_rows = set(np.flatnonzero(np.isnan(column)).tolist())
        else:
            rows = range(len(column)) if blank_rows is None else blank_rows
            empty_rows = {row for row in rows if not as_text(column[row])}
        blank_rows = empty_rows if blank_rows is None else blank_rows & empty_rows
        if not blank_rows:
            return False
    return True
