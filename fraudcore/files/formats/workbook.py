"""A spreadsheet's workbook, through calamine. The sheet is held in memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from fraudcore.contract.values import as_text
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Chunk, Request, rows_per_chunk
from fraudcore.files.formats.header import HEADER_WITHIN_LINES, Landmarks, headings


@dataclass(frozen=True)
class _Table:
    sheet: Any
    header_row: int
    """It is counted from 0."""
    names: list[str]


def read_workbook(path: Path, landmarks: Landmarks) -> Cells:
    """Reads the sheet whose header has the most of `landmarks`."""
    tables = [_find_table(sheet, landmarks) for sheet in _sheets(path) if sheet.height]
    if not tables:
        return Cells(path, [], lambda _: iter(()))
    most = max(landmarks.count_in(table.names) for table in tables)
    table, *rivals = (table for table in tables if landmarks.count_in(table.names) == most)
    if rivals and most:
        raise SetupError(
            f"{path} has such a table on both {table.sheet.name} and {rivals[0].sheet.name}: "
            "save each sheet that is meant as a file of its own."
        )

    def chunks(request: Request) -> Iterator[Chunk]:
        numbered = islice(enumerate(table.sheet.iter_rows(), 1), table.header_row + 1, None)
        filled = ((number, row) for number, row in numbered if any(map(as_text, row)))
        while rows := dict(islice(filled, rows_per_chunk(len(table.names)))):
            yield Chunk.of_rows(list(rows.values()), list(rows), request)

    return Cells(path, table.names, chunks, line_word="row")


def _sheets(path: Path) -> list[Any]:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            names = workbook.sheet_names
            return [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise SetupError(f"Cannot read {path} as a workbook: {error}") from None


def _find_table(sheet: Any, landmarks: Landmarks) -> _Table:
    head = []
    for row in islice(sheet.iter_rows(), HEADER_WITHIN_LINES):
        head.append([as_text(cell) or "" for cell in row])
    header_row = max(range(len(head)), key=lambda row: landmarks.likeness(head[row], row))
    return _Table(sheet, header_row, headings(head[header_row]))
