"""Settles whether a file's numbers have a decimal point or a decimal comma."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.numbers import marks
from fraudcore.contract.sensitive import quotable
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Column


@dataclass(frozen=True)
class Evidence:
    mark: str | None = None
    """The mark that some cell proves."""
    in_doubt: str | None = None
    """Failing that, this is a cell whose value depends on the mark."""


def weigh(columns: Iterable[Column]) -> Evidence:
    in_doubt = None
    for cell in _cells_with_a_mark(columns):
        possible = marks(cell)
        if len(possible) == 1:
            return Evidence(mark=possible[0])
        if possible and (in_doubt is None or "," in cell):
            in_doubt = cell
    return Evidence(in_doubt=in_doubt)


def settle_mark(
    cells: Cells, at_hand: Iterable[Column], whole_file: Callable[[], Iterable[Column]]
) -> str | None:
    """Returns None while no number has depended on the mark."""
    evidence = weigh(at_hand)
    if evidence.in_doubt:
        evidence = weigh(whole_file())
    if evidence.in_doubt is None:
        return evidence.mark
    # Those who write decimal commas do not put commas between cells, or text in place of numbers.
    if cells.separator in (",", None) and "," not in evidence.in_doubt:
        return "."
    raise SetupError(
        f"{cells.path}: {quotable(evidence.in_doubt)} may have a decimal mark or a thousands mark. "
        "Pass --decimal . or --decimal ,"
    )


def _cells_with_a_mark(columns: Iterable[Column]) -> Iterator[str]:
    for column in columns:
        if isinstance(column, np.ndarray):
            continue  # It holds no text.
        for cell in column:
            if isinstance(cell, str) and ("." in cell or "," in cell):
                yield cell
