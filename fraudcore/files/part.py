"""One of a table's files, while it is being read."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.features import fault_of
from fraudcore.contract.names import loosen
from fraudcore.contract.numbers import LARGEST_NUMBER, Notation
from fraudcore.contract.sensitive import names_a_code, quotable
from fraudcore.contract.values import LONGEST_TEXT, NoValue, as_text, read_id
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Chunk, Column, Request
from fraudcore.files.decimal_mark import settle_mark
from fraudcore.files.file import DataFile
from fraudcore.files.formats.opening import open_cells
from fraudcore.files.places import Places

# Half of an id's length is kept for a run's id, which may go before the file's own.
LONGEST_ID = LONGEST_TEXT // 2


class Part:
    """It holds one chunk at a time, and knows the file's decimal mark."""

    def __init__(
        self,
        file: DataFile,
        cells: Cells,
        places: Places,
        landmarks: Sequence[str],
        currencies: dict[str, set[str]],
    ) -> None:
        """`currencies` has those that each column has shown, in this file or an earlier one."""
        self._file = file
        self._cells = cells
        self._places = places
        self._landmarks = landmarks
        self._currencies = currencies
        self.mark = file.decimal
        self._chunk = Chunk({}, [])
        self._number_places = places.numbers | set(places.time if len(places.time) == 1 else [])

    def chunks(self) -> Iterator[None]:
        """Moves on to the next chunk each time that it yields."""
        request = Request()
        self._ask(request)
        for chunk in self._cells.chunks(request):
            self._chunk = chunk
            if self.mark is None:
                at_hand = [chunk.columns[place] for place in sorted(self._number_places)]
                self.mark = settle_mark(self._cells, at_hand, self._all_number_columns)
                self._ask(request)
            yield

    @property
    def size(self) -> int:
        return len(self._chunk.lines)

    def values(self, place: int) -> Column:
        return self._chunk.columns[place]

    def notation(self, place: int) -> Notation:
        heading = loosen(self._cells.names[place])
        return Notation(self.mark or ".", self._currencies.setdefault(heading, set()))

    def numbers(self, place: int) -> Floats:
        return self.notation(place).read_all(self.values(place))

    def amounts(self, place: int | None) -> Floats:
        if place is None:
            return np.full(self.size, np.nan)
        amounts = self.numbers(place)
        is_unfit = np.abs(amounts) > LARGEST_NUMBER
        if is_unfit.any():
            self.refuse_value(int(is_unfit.argmax()), place)
        return amounts

    def ids(self, place: int) -> list[str]:
        ids = [(read_id(value) or "").strip() for value in self.values(place)]
        for row, id_ in enumerate(ids):
            if not 0 < len(id_) <= LONGEST_ID:
                self.refuse(row, place, f"is no id of 1 to {LONGEST_ID} characters")
        return ids

    def name_row(self, row: int) -> str:
        return f"{self._cells.path}, {self._cells.line_word} {self._chunk.lines[row]}"

    def check_currencies(self) -> None:
        for place in self._number_places:
            currencies = self.notation(place).currencies
            if len(currencies) > 1:
                raise SetupError(
                    f"{self._cells.path}, column {self._cells.names[place]}: convert its "
                    f"currencies ({', '.join(sorted(currencies))}) to one."
                )

    def refuse_value(self, row: int, place: int, *, is_category: bool = False) -> NoReturn:
        value = self._chunk.cell(row, place)
        fault = fault_of(value, self.notation(place), is_category=is_category)
        self.refuse(row, place, fault.complaint)

    def refuse(self, row: int, place: int, complaint: str, text: str | None = None) -> NoReturn:
        """The message quotes `text`, or else the cell."""
        name = self._cells.names[place]
        where = f"{self.name_row(row)}, column {name}"
        value = self._chunk.cell(row, place)
        if value is NoValue.ABSENT:
            raise SetupError(f"{where}: it is absent. If that means empty, pass --omits-nulls.")
        text = text or as_text(value)
        subject = "it" if text is None or names_a_code(name) else f'"{quotable(text)}"'
        raise SetupError(f"{where}: {subject} {complaint}.")

    def _ask(self, request: Request) -> None:
        """Until the mark is known, numbers that are text are needed as they are written."""
        places = self._places
        request.numbers = places.numbers
        request.values = places.texts | set(places.time)
        request.mark = self.mark or "."
        if self.mark is None and self._cells.separator:
            request.values |= places.numbers

    def _all_number_columns(self) -> Iterator[Column]:
        with open_cells(self._file, self._cells.path, self._landmarks) as again:
            for chunk in again.chunks(Request(values=self._number_places)):
                yield from chunk.columns.values()
