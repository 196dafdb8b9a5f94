"""Unpacks a file, and gives it to the reader of its format."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Chunk, Request
from fraudcore.files.file import DataFile
from fraudcore.files.formats.delimited import read_delimited
from fraudcore.files.formats.header import Landmarks
from fraudcore.files.formats.json_lines import read_json_lines
from fraudcore.files.formats.parquet import read_parquet
from fraudcore.files.formats.workbook import read_workbook

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
_START_CHARACTERS = 20_000
# A download that has failed keeps the name of the file that was asked for.
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer, not the data: run `git lfs pull`",
    b"<!doctype html": "a web page, not the data: download it again, logged in",
    b"<html": "a web page, not the data: download it again, logged in",
}
_NOT_READ = {
    r"(%.*\n\s*)*+@relation\b": "in Weka's ARFF format, which is not read: save it as CSV",
    r"\[\s*\{|\{ *\n": "one JSON document: save it as JSON Lines, with one object a line",
}


def each_part(file: DataFile, landmarks: Collection[str]) -> Iterator[Cells]:
    """Opens the files that are not empty, one after another."""
    is_empty = True
    for path in file.parts():
        with open_cells(file, path, landmarks) as cells:
            if cells.names:
                is_empty = False
                yield cells
    if is_empty:
        raise SetupError(f"{file} is empty.")


def column_names(file: DataFile, landmarks: Collection[str]) -> list[str]:
    """Those of any of the table's files."""
    return [name for cells in each_part(file, landmarks) for name in cells.names]


@contextmanager
def open_cells(file: DataFile, path: Path, landmarks: Iterable[str]) -> Iterator[Cells]:
    """The header is the line, among the first few, that has the most of `landmarks`."""
    with ExitStack() as stack:
        with _naming_damage(file, path):
            cells = _read(file, path, _unpack(path, stack), Landmarks(landmarks))

        def chunks(request: Request) -> Iterator[Chunk]:
            with _naming_damage(file, path):
                yield from cells.chunks(request)

        yield replace(cells, chunks=chunks)


@contextmanager
def _naming_damage(file: DataFile, path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise SetupError(
            f"{path} is not {file.encoding} text: name its --encoding, such as cp1252 or utf-16."
        ) from None
    except (EOFError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error) as error:
        raise SetupError(f"{path} is damaged or cut off: {error}.") from None


def _read(file: DataFile, path: Path, raw: IO[bytes], landmarks: Landmarks) -> Cells:
    ending = path.suffix.lower()
    if ending in (".parquet", ".pq"):
        return read_parquet(path, raw)
    if ending in _WORKBOOKS:
        return read_workbook(path, landmarks)
    # This codec drops a byte-order mark, as those of UTF-16 do.
    encoding = "utf-8-sig" if codecs.lookup(file.encoding).name == "utf-8" else file.encoding
    text = io.TextIOWrapper(raw, encoding)
    start = text.read(_START_CHARACTERS).lstrip()
    text.seek(0)
    for signature, what in _NOT_READ.items():
        if re.match(signature, start, re.IGNORECASE):
            raise SetupError(f"{path} is {what}.")
    # A line above the objects is then refused as broken JSON, and is not taken for a header.
    if re.match(r'(.*\n){0,3}\{ *"[^"\n]+" *:', start):
        return read_json_lines(path, text, omits_nulls=file.omits_nulls)
    return read_delimited(path, text, landmarks)


def _unpack(path: Path, stack: ExitStack) -> IO[bytes]:
    raw = stack.enter_context(path.open("rb"))
    ending = path.suffix.lower()
    start = raw.peek(100).lstrip().lower()
    for signature, what in _IMPOSTORS.items():
        if start.startswith(signature):
            raise SetupError(f"{path} is {what}.")
    if ending == ".gz":
        return stack.enter_context(gzip.GzipFile(fileobj=raw))  # type: ignore[arg-type]
    if ending != ".zip":
        return raw
    archive = stack.enter_context(zipfile.ZipFile(raw))
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
    tables = [name for name in names if name.lower().endswith(_TABLES)] or names
    if len(tables) != 1:
        listed = ", ".join(tables[:5])
        raise SetupError(f"{path} holds {len(tables)} tables ({listed}): unpack it.")
    try:
        return stack.enter_context(archive.open(tables[0]))
    except RuntimeError:
        raise SetupError(f"{path} is encrypted, or compressed oddly: unpack it.") from None
