"""Reads a file's rows by a schema, and refuses the first cell that does not fit it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from fraudcore.contract.messages import LONGEST_ID, seconds
from fraudcore.contract.schema import LARGEST_NUMBER, Flags, Floats, Rows, Schema, normalise
from fraudcore.errors import SetupError
from fraudcore.files import dates, numbers
from fraudcore.files.cells import Cells, Chunk, find, has, open_cells, quotable
from fraudcore.files.file import DataFile, matches

_LABELS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


def read_chunks(file: DataFile, schema: Schema, carry: Sequence[str] = ()) -> Iterator[Rows]:
    """In the file's order. The schema's label and id may be absent; `carry` names more columns."""
    for name in schema.features:
        if matches(name, file.ignore) or (file.features and not matches(name, file.features)):
            raise SetupError(f"The model needs {name}, which --features or --ignore leaves out.")
    with open_cells(file, schema.features) as cells:
        reading = _Reading(file, cells, schema, carry)
        yield from map(reading.rows, cells.chunks)
        if not reading.count:
            raise SetupError(f"{file} has a header but no rows.")


def read_all(file: DataFile, schema: Schema) -> Rows:
    return Rows.join(list(read_chunks(file, schema)))


class _Reading:
    """One pass over a file. The user's flags say where the schema's columns are in this one."""

    def __init__(self, file: DataFile, cells: Cells, schema: Schema, carry: Sequence[str]) -> None:
        self.count = 0
        self._file, self._cells, self._schema = file, cells, schema
        self._roles: dict[str, int] = {}
        renamed = {}
        for role in ("time", "amount", "label", "id"):
            trained_name = getattr(schema, role)
            given_name = getattr(file, role)
            is_required = role in ("time", "amount")
            if given_name or (trained_name and (is_required or has(cells, trained_name))):
                place = find(file, cells, given_name or trained_name, f"; see --{role}")
                self._roles[role] = place
                renamed[trained_name] = place
        self._places = {
            name: renamed[name] if name in renamed else find(file, cells, name)
            for name in (*schema.features, *carry)
        }
        self._carry = carry
        self._mark = file.decimal if cells.separator else "."
        self._date_order = file.date_order
        self._time_is_date: bool | None = None
        self._currencies: dict[int, set[str]] = {}
        self._ids: set[str] = set()

    def rows(self, chunk: Chunk) -> Rows:
        schema, roles, size = self._schema, self._roles, len(chunk.lines)
        self._chunk = chunk
        self._settle_mark()
        places = np.arange(self.count, self.count + size)
        self.count += size
        if "time" in roles:
            times, written = self._times(roles["time"])
        else:
            times, written = places.astype(np.float64), None
        texts = [self._texts(self._places[name]) for name in (*schema.categories, *self._carry)]
        return Rows(
            numbers=places,
            features=np.column_stack([self._feature(name) for name in schema.features]),
            times=times,
            amounts=self._numbers(roles["amount"]) if "amount" in roles else np.full(size, np.nan),
            labels=self._labels(roles["label"]) if "label" in roles else None,
            ids=self._unique_ids(roles["id"]) if "id" in roles else None,
            written_times=written,
            texts=np.column_stack(texts) if texts else None,
        )

    def _feature(self, name: str) -> Floats:
        place = self._places[name]
        if name in self._schema.categories:
            values = np.array(
                [self._schema.code(name, cell) for cell in self._chunk.columns[place]]
            )
        else:
            values = self._numbers(place)
        if name not in self._schema.optional:
            self._refuse_any(
                np.isnan(values), place, "is empty, as this column never was in training"
            )
        return values

    def _numbers(self, place: int) -> Floats:
        currencies = self._currencies.setdefault(place, set())
        values = numbers.parse(self._chunk.columns[place], self._mark or ".", currencies)
        self._refuse_any(
            np.abs(values) > LARGEST_NUMBER, place, "is not a number that float32 holds"
        )
        if len(currencies) > 1:
            raise SetupError(
                f"{self._file}, column {self._cells.names[place]}: convert its currencies "
                f"({', '.join(sorted(currencies))}) to one."
            )
        return values

    def _times(self, place: int) -> tuple[Floats, Any]:
        """Returns the times in seconds, and as a message writes them."""
        cells = self._chunk.columns[place]
        if self._time_is_date is None:
            self._time_is_date = not numbers.marks(cells[0])
        if self._time_is_date:
            written: list[Any] = [self._date(place, row) for row in range(len(cells))]
        else:
            values = self._numbers(place)
            self._refuse_any(np.isnan(values), place, "is empty, and every row needs a time")
            written = [
                int(value) if abs(value) < 2**63 and value.is_integer() else value
                for value in values.tolist()
            ]
        return np.array([*map(seconds, written)], np.float64), np.array(written, object)

    def _date(self, place: int, row: int) -> str:
        cell = self._chunk.columns[place][row]
        if not self._date_order and dates.needs_order(cell):
            with open_cells(self._file, self._schema.features) as again:
                every = (cell for chunk in again.chunks for cell in chunk.columns[place])
                self._date_order = dates.settle_order(every)
            if not self._date_order:
                self._refuse(row, place, "may be day or month first: pass --date-order dmy or mdy")
        date = dates.parse(cell, self._date_order)
        if date is None:
            self._refuse(row, place, "is not a time")
        return str(date)

    def _labels(self, place: int) -> Flags:
        cells = self._chunk.columns[place]
        meanings = {
            cell: _LABELS.get(re.sub(r"[.,]0+$", "", normalise(cell))) for cell in set(cells)
        }
        labels = [meanings[cell] for cell in cells]
        if None in labels:
            self._refuse(labels.index(None), place, "is not 0/1, true/false or yes/no")
        return np.array(labels)

    def _unique_ids(self, place: int) -> Any:
        ids = self._texts(place)
        for row, id_ in enumerate(ids):
            # Half of the length is kept for a run's id, which may go before this one.
            if not 0 < len(id_) <= LONGEST_ID // 2:
                self._refuse(row, place, f"is no id of 1 to {LONGEST_ID // 2} characters")
            if id_ in self._ids:
                self._refuse(row, place, "repeats an earlier id; ids must be unique")
            self._ids.add(id_)
        return ids

    def _texts(self, place: int) -> Any:
        return np.array([cell.strip() for cell in self._chunk.columns[place]], object)

    def _settle_mark(self) -> None:
        if self._mark:
            return
        places = [p for name, p in self._places.items() if name in self._schema.numeric]
        places += [self._roles[role] for role in ("amount", "time") if role in self._roles]
        self._mark, in_doubt = numbers.settle_mark(self._chunk.columns[place] for place in places)
        if in_doubt and ("," in in_doubt or self._cells.separator == ";"):
            raise SetupError(
                f"{self._file}: {in_doubt} may have a decimal mark or a thousands mark. "
                "Pass --decimal . or --decimal ,"
            )
        if in_doubt:
            self._mark = "."

    def _refuse_any(self, bad: Flags, place: int, fault: str) -> None:
        if bad.any():
            self._refuse(int(bad.argmax()), place, fault)

    def _refuse(self, row: int, place: int, fault: str) -> NoReturn:
        where = f"{'line' if self._cells.separator else 'row'} {self._chunk.lines[row]}"
        cell = quotable(self._chunk.columns[place][row])
        raise SetupError(
            f'{self._file}, {where}, column {self._cells.names[place]}: "{cell}" {fault}.'
        )
