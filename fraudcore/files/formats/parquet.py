"""Parquet, through Arrow. A field of a struct is a column with a dotted name."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Chunk, Column, Request, rows_per_chunk


def read_parquet(path: Path, raw: IO[bytes]) -> Cells:
    # The imports are here because Arrow is an extra.
    import pyarrow as pa
    import pyarrow.parquet

    with _naming_faults(path):
        file = pyarrow.parquet.ParquetFile(raw)
    names = [name.strip() for name in _flattened(file.schema_arrow.empty_table()).column_names]

    def chunks(request: Request) -> Iterator[Chunk]:
        first = 1
        with _naming_faults(path):
            for batch in file.iter_batches(4 * rows_per_chunk(len(names))):
                table = _flattened(pa.Table.from_batches([batch]))
                columns = {
                    place: _column(table.column(place), request.takes_an_array(place))
                    for place in request.places
                }
                yield Chunk(columns, range(first, first + len(table)))
                first += len(table)

    return Cells(path, names, chunks, line_word="row")


def _flattened(table: Any) -> Any:
    flatter = table.flatten()
    return table if flatter.schema == table.schema else _flattened(flatter)


def _column(column: Any, as_array: bool) -> Column:
    import pyarrow as pa

    if as_array and (pa.types.is_float64(column.type) or pa.types.is_integer(column.type)):
        return np.array(column.to_numpy(), np.float64)
    if not (pa.types.is_nested(column.type) or pa.types.is_float64(column.type)):
        # As text, a float32 that was made from 4.97 is 4.97 again.
        column = column.cast(pa.string())
    return list(column.to_pylist())


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise SetupError(f"Cannot read {path}: {error}") from None
