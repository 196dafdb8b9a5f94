"""A feed reads, checks and encodes its rows once, and keeps them on disk until they are sent.

So a bad line stops a replay before it has sent anything, and memory does not grow with the file.
"""

import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.generated import DEFAULT_ROWS, generate
from fraudcore.temporary import spool
from models.model import Model
from producer.encode import EncodedChunk, encode

# A chunk of this size is read back so quickly that no row falls behind its schedule.
_CHUNK_ROWS = 1000


class Feed:
    """The rows come from the file `data`, or are generated if that is None."""

    def __init__(
        self,
        data: DataFile | None,
        model: Model,
        *,
        held_out: bool = False,
        in_rhythm: bool = False,
        limit: int | None = None,
        carry: Sequence[str] = (),
    ) -> None:
        """Times are needed only for rows that are `held_out`, or are to be sent `in_rhythm`."""
        self.synthetic = data is None
        self.rows = 0
        self.labelled = False
        self.has_own_ids = False
        self.has_times = False
        self.trained_on = 0
        """This many of the rows lie in the model's training period."""
        self.first_time = math.nan
        self.last_time = -math.inf
        self._carry = carry
        self._chunk_count = 0

        training_end = model.last_training_time
        if data is None:
            chunks = generate(model.schema, limit or DEFAULT_ROWS, after=training_end)
        else:
            use = Use.IN_TIME if held_out or in_rhythm else Use.IN_ANY_ORDER
            chunks = _read(data, model.schema, carry, use)
        if held_out:
            chunks = (rows[rows.times > training_end] for rows in chunks)
        self._spool = spool(self._pickled_chunks(chunks, model, limit))
        if not self.rows:
            raise SetupError(
                f"No row of {data} is later than the model's last training time, "
                f"{training_end:.0f}, so none is held out."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def __iter__(self) -> Iterator[EncodedChunk]:
        self._spool.seek(0)
        for _ in range(self._chunk_count):
            yield pickle.load(self._spool)

    def _pickled_chunks(
        self, chunks: Iterable[Rows], model: Model, limit: int | None
    ) -> Iterator[bytes]:
        for rows in chunks:
            if len(rows) == 0:
                continue
            if limit is not None:
                rows = rows[: limit - self.rows]
            self._count(rows, model)
            for first in range(0, len(rows), _CHUNK_ROWS):
                part = rows[first : first + _CHUNK_ROWS]
                chunk = encode(part, model.schema, self._carry, synthetic=self.synthetic)
                yield pickle.dumps(chunk)
                self._chunk_count += 1
            if self.rows == limit:
                break

    def _count(self, rows: Rows, model: Model) -> None:
        """Brings the feed's public attributes up to date with `rows`."""
        if self.rows == 0:
            self.first_time = float(rows.times[0])
        self.last_time = max(self.last_time, float(rows.times.max()))
        self.rows += len(rows)
        self.has_times |= not np.isnan(rows.times).all()
        self.labelled = rows.labels is not None
        self.has_own_ids = rows.ids is not None
        in_training_period = rows.times <= model.last_training_time
        self.trained_on += int(in_training_period.sum())


def _read(data: DataFile, schema: Schema, carry: Sequence[str], use: Use) -> Iterator[Rows]:
    # The import is here because pandas is slow to load, and the synthetic feed does without it.
    from fraudcore.files.rows import read_chunks

    return read_chunks(data, schema, carry, use=use)
