"""Copies documents' values into columns. It knows nothing of what a value means."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from fraudcore.contract.arrays import Floats
from stream.decode.layout import Layout

try:
    from stream.decode import _gather as kernel
except ImportError:
    kernel = None  # type: ignore[assignment]

NO_COLUMN = -1


class Target(NamedTuple):
    """Where the values of one of a layout's places go. _gather.c reads these by position."""

    column: int
    """The matrix's column for values that are plain numbers, or NO_COLUMN."""
    when_absent: Any
    rows: list[int]
    values: list[Any]
    """Every other value is added here. If there is a column, its row is added to `rows`."""


def gather(
    documents: Iterator[Any], layout: Layout, targets: tuple[Target, ...], matrix: Floats
) -> None:
    """Takes one document for each row of the matrix."""
    top = layout.top()
    if kernel is not None:
        kernel.gather(documents, top, layout.find, targets, matrix, *matrix.shape)
        return
    for row, document in enumerate(islice(documents, len(matrix))):
        found = layout.find(document)
        for place, target in enumerate(targets):
            target.values.append(found.get(place, target.when_absent))
            if target.column != NO_COLUMN:
                target.rows.append(row)
