"""Finds a table's header, which may have a title above it."""

from collections.abc import Iterable, Sequence

from fraudcore.contract.names import loosen
from fraudcore.contract.values import unquote

HEADER_WITHIN_LINES = 50


class Landmarks:
    """Names that the header is expected to have."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {loosen(name) for name in names}

    def count_in(self, cells: Sequence[str]) -> int:
        return len(_names_in(cells) & self._names)

    def likeness(self, cells: Sequence[str], line: int) -> tuple[int, bool, int, int]:
        """The header is the candidate for which this is greatest."""
        names = _names_in(cells)
        return self.count_in(cells), len(names) > 1, -line, len(names)


def headings(cells: Sequence[str]) -> list[str]:
    return [unquote(cell) for cell in cells]


def _names_in(cells: Sequence[str]) -> set[str]:
    return {loosen(name) for name in headings(cells) if name}
