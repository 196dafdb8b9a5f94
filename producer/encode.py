"""Turns rows into messages, all but the prefix of each id, which differs with every run and lap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import orjson

from fraudcore.contract.arrays import Floats
from fraudcore.contract.messages import (
    ID_FIELD,
    REPLAY_FIELD,
    ROW_FIELD,
    SYNTHETIC_FIELD,
    WARM_UP_FIELD,
)
from fraudcore.contract.rows import Report, Rows
from fraudcore.contract.schema import Schema

Column = Floats | list[Any]


@dataclass(frozen=True)
class Labelled:
    position: int
    """This is the row's index in its chunk."""
    report: Report
    amount: float | None
    time: float | str | None
    keys: dict[str, str]


@dataclass(frozen=True)
class Lap:
    """Neither of its texts may need escaping in JSON."""

    id_prefix: str
    name: str
    """This keeps the lap's purchases apart from all others, in history and in an export."""


@dataclass(frozen=True)
class EncodedChunk:
    """A row's message is `head`, then the prefix of its id, then the row's entry in `tails`."""

    ids: list[bytes]
    """These are the file's own ids, or row numbers if it has none."""
    times: Floats
    head: bytes
    tails: list[bytes]
    cards: list[bytes] | None
    labelled: list[Labelled]
    synthetic: bool
    is_warm_up: bool

    def __len__(self) -> int:
        return len(self.ids)

    def transactions(self, lap: Lap, part: slice) -> tuple[list[bytes], list[bytes]]:
        """Returns the ids and the values."""
        id_prefix = lap.id_prefix.encode()
        lap_field = f'"{REPLAY_FIELD}":"{lap.name}",'.encode()
        head = b"{" + lap_field + self.head.removeprefix(b"{") + id_prefix
        ids = [id_prefix + id_ for id_ in self.ids[part]]
        values = [head + tail for tail in self.tails[part]]
        return ids, values


def encode(
    rows: Rows, schema: Schema, carry: Sequence[str], *, synthetic: bool, is_warm_up: bool = False
) -> EncodedChunk:
    """Writes the time, the features, the amount, the keys and `carry`, but never the label."""
    id_column = rows.numbers if rows.ids is None else rows.ids
    ids = [str(id_) for id_ in id_column.tolist()]
    time_column = rows.times if rows.written_times is None else rows.written_times
    times = time_column.tolist()

    # The id comes first, so that a prefix can be put before it without parsing the message.
    id_field = schema.id or ID_FIELD
    columns: dict[str, Column] = {id_field: ids, schema.time or ROW_FIELD: times}
    keys = rows.key_texts(schema.keys)
    columns.update(keys)
    _add_model_columns(columns, rows, schema, carry)
    if is_warm_up:
        columns[WARM_UP_FIELD] = [True] * len(rows)
    if synthetic:
        columns[SYNTHETIC_FIELD] = [True] * len(rows)

    head = b'{%b:"' % orjson.dumps(id_field)
    return EncodedChunk(
        ids=[id_.encode() for id_ in ids],
        times=rows.times,
        head=head,
        tails=_tails(columns, head),
        cards=[card.encode() for card in keys[schema.card]] if schema.card else None,
        labelled=_labelled(rows, schema, times, keys),
        synthetic=synthetic,
        is_warm_up=is_warm_up,
    )


def _add_model_columns(
    columns: dict[str, Column], rows: Rows, schema: Schema, carry: Sequence[str]
) -> None:
    """Adds the columns that the model reads, and then the carried ones."""
    for name, numbers in zip(schema.features, rows.features.T, strict=True):
        # A key that is also a number stays text, which keeps its leading zeros.
        if name not in schema.keys:
            columns[name] = numbers
    # The text columns hold the categories first, and the carried columns after them.
    texts = [] if rows.texts is None else rows.texts.T.tolist()
    columns.update(zip(schema.categories, texts, strict=False))
    if schema.amount:
        columns[schema.amount] = rows.amounts
    carried_texts = texts[len(schema.categories) :]
    for name, values in zip(carry, carried_texts, strict=True):
        columns.setdefault(name, values)


def _tails(columns: dict[str, Column], head: bytes) -> list[bytes]:
    """Returns each row as JSON, less `head`."""
    numbers = {name: column for name, column in columns.items() if isinstance(column, np.ndarray)}
    others = {name: column for name, column in columns.items() if name not in numbers}
    keys = [orjson.dumps(name).replace(b"%", b"%%") for name in others]
    template = b"{" + b",".join(key + b":%b" for key in keys) + b"%b}"
    values = [map(orjson.dumps, column) for column in others.values()]
    members = _as_members(numbers) if numbers else repeat(b"")
    return [(template % row)[len(head) :] for row in zip(*values, members, strict=False)]


def _as_members(numbers: dict[str, Floats]) -> list[bytes]:
    """Returns `,"a":1.5,"b":null` for each row, without making an object for each number.

    All the numbers are written as one array, and each of its commas then makes way for a key.
    """
    matrix = np.column_stack(list(numbers.values()))
    array = orjson.dumps(matrix.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    template = b"%b" + array[1:-1].replace(b",", b"%b")
    first_key, *other_keys = (b",%b:" % orjson.dumps(name) for name in numbers)
    keys_of_a_row = (b"\n" + first_key, *other_keys)
    lines = template % (keys_of_a_row * len(matrix))
    return lines.split(b"\n")[1:]


def _labelled(
    rows: Rows, schema: Schema, times: list[Any], keys: dict[str, list[str]]
) -> list[Labelled]:
    if rows.labels is None:
        return []
    labelled = []
    for position, report in rows.each_report(schema.label_delay_s or 0):
        amount = float(rows.amounts[position])
        known_amount = None if math.isnan(amount) else amount
        its_keys = {name: texts[position] for name, texts in keys.items()}
        labelled.append(Labelled(position, report, known_amount, times[position], its_keys))
    return labelled
