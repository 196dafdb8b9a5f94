"""A file as named columns of text, in chunks: CSV (plain, .zip or .gz) or Parquet."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO

from fraudcore.contract.schema import normalise
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile

MOST_COLUMNS = 2000
LONGEST_LINE = 1_000_000
HEADER_WITHIN_LINES = 50
_CELLS_PER_CHUNK = 60_000
_SEPARATORS = ",;\t|"
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer, not the data: run `git lfs pull`",
    b"<!doctype html": "a web page, not the data: download it again, logged in",
    b"<html": "a web page, not the data: download it again, logged in",
}


@dataclass(frozen=True)
class Chunk:
    columns: Sequence[Sequence[str]]
    lines: Sequence[int]
    """Where each row is in the file, counted from 1."""


@dataclass(frozen=True)
class Cells:
    names: list[str]
    chunks: Iterator[Chunk]
    separator: str | None
    """A Parquet file has none."""


@contextmanager
def open_cells(file: DataFile, landmarks: Iterable[str]) -> Iterator[Cells]:
    """The header is the line, among the first few, that has the most of `landmarks`."""
    try:
        with ExitStack() as stack:
            raw = _open(file, stack)
            if file.path.suffix.lower() in (".parquet", ".pq"):
                cells = _parquet(file, raw)
            else:
                text = io.TextIOWrapper(raw, file.encoding, newline="")
                cells = _csv(file, _lines(file, text), set(map(normalise, landmarks)))
            if len(cells.names) > MOST_COLUMNS:
                raise SetupError(f"{file} has more than {MOST_COLUMNS:,} columns, the limit.")
            yield cells
    except UnicodeError:
        raise SetupError(
            f"{file} is not {file.encoding} text: name its --encoding, such as cp1252 or utf-16."
        ) from None
    except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
        raise SetupError(f"{file} is damaged or cut off: {error}.") from None


def _open(file: DataFile, stack: ExitStack) -> IO[bytes]:
    path, ending = file.path, file.path.suffix.lower()
    if not path.is_file():
        raise SetupError(f"{file} is not a file." if path.exists() else f"No such file: {file}.")
    raw = stack.enter_context(path.open("rb"))
    start = raw.peek(100).lstrip().lower()
    for signature, what in _IMPOSTORS.items():
        if start.startswith(signature):
            raise SetupError(f"{file} is {what}.")
    if ending in (".xls", ".xlsx", ".ods"):
        raise SetupError(f"{file} is a workbook: save its sheet as CSV.")
    if ending == ".gz":
        return stack.enter_context(gzip.GzipFile(fileobj=raw))  # type: ignore[arg-type]
    if ending != ".zip":
        return raw
    archive = stack.enter_context(zipfile.ZipFile(raw))
    tables = [
        name
        for name in archive.namelist()
        if name.lower().endswith((".csv", ".tsv")) and not name.startswith("__MACOSX/")
    ] or archive.namelist()
    if len(tables) != 1:
        listed = ", ".join(tables[:5])
        raise SetupError(f"{file} holds {len(tables)} tables ({listed}): unpack the one to use.")
    try:
        return stack.enter_context(archive.open(tables[0]))
    except RuntimeError:
        raise SetupError(f"{file} is encrypted, or compressed oddly: unpack it.") from None


def _lines(file: DataFile, text: IO[str]) -> Iterator[str]:
    number = 0
    while line := text.readline(LONGEST_LINE + 1):
        number += 1
        if len(line) > LONGEST_LINE:
            raise SetupError(f"{file}, line {number}: over {LONGEST_LINE:,} characters, the limit.")
        yield line.removeprefix("\ufeff") if number == 1 else line


def _csv(file: DataFile, lines: Iterator[str], landmarks: set[str]) -> Cells:
    head = list(islice(lines, HEADER_WITHIN_LINES))
    if not any(map(str.strip, head)):
        raise SetupError(f"{file} is empty.")

    def names(at: int, separator: str) -> list[str]:
        try:
            cells = next(csv.reader([head[at]], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            return []
        return [cell.strip() for cell in cells]

    def likeness(candidate: tuple[int, str]) -> tuple[int, bool, int, int]:
        found = set(filter(None, map(normalise, names(*candidate))))
        return len(found & landmarks), len(found) > 1, -candidate[0], len(found)

    at, separator = max(((at, s) for at in range(len(head)) for s in _SEPARATORS), key=likeness)
    header = names(at, separator)
    rest = chain(head[at + 1 :], lines)
    return Cells(header, _csv_chunks(file, rest, separator, len(header), at + 1), separator)


def _csv_chunks(
    file: DataFile, lines: Iterable[str], separator: str, width: int, before: int
) -> Iterator[Chunk]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    numbers: list[int] = []
    try:
        for row in reader:
            if not any(map(str.strip, row)):
                continue
            if len(row) < width or any(row[width:]):
                raise SetupError(
                    f"{file}, line {before + reader.line_num}: {len(row)} cells, where the header "
                    f"has {width}. "
                    + ("Is it cut off?" if len(row) < width else "Is a quote missing?")
                )
            cells += row[:width]
            numbers.append(before + reader.line_num)
            if len(cells) >= _CELLS_PER_CHUNK:
                yield Chunk([cells[column::width] for column in range(width)], numbers)
                cells, numbers = [], []
    except csv.Error as error:
        where = f"{file}, line {before + reader.line_num}"
        raise SetupError(f"{where}: {error}. Is it cut off, or is a quote unmatched?") from None
    if numbers:
        yield Chunk([cells[column::width] for column in range(width)], numbers)


def _parquet(file: DataFile, raw: IO[bytes]) -> Cells:
    import pyarrow as pa
    import pyarrow.parquet

    def text(column: pa.Array) -> list[str]:
        if pa.types.is_nested(column.type):
            return [str(value or "") for value in column.to_pylist()]
        return list(column.cast(pa.string()).fill_null("").to_pylist())

    @contextmanager
    def readable() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise SetupError(f"Cannot read {file}: {error}") from None

    with readable():
        table = pyarrow.parquet.ParquetFile(raw)
    names = [name.strip() for name in table.schema_arrow.names]

    def chunks() -> Iterator[Chunk]:
        first = 1
        with readable():
            for batch in table.iter_batches(_CELLS_PER_CHUNK // len(names)):
                columns = [text(column) for column in batch.columns]
                yield Chunk(columns, range(first, first + len(batch)))
                first += len(batch)

    return Cells(names, chunks(), None)


def find(file: DataFile, cells: Cells, name: str, mend: str = "") -> int:
    """The place of the one column with this name."""
    places = [
        place for place, heading in enumerate(cells.names) if normalise(heading) == normalise(name)
    ]
    if len(places) > 1:
        raise SetupError(f"{file} has {len(places)} columns named {name}: rename all but one.")
    if not places:
        listed = ", ".join(map(quotable, cells.names[:40]))
        raise SetupError(f"{file} has no column {name}{mend}. Its header reads: {listed}")
    return places[0]


def has(cells: Cells, name: str) -> bool:
    return normalise(name) in map(normalise, cells.names)


def quotable(cell: str) -> str:
    """Shortens a cell for a message, and hides anything that may be a card number."""
    return re.sub(r"\d(?:[ -]?\d){11,}", "…", cell[:200])[:40]
