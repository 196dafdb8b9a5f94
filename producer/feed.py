"""The rows to replay: read, checked and encoded once, and kept on disk until they are sent.

So a bad line stops a replay before it has sent anything, and memory does not grow with the file.
"""

import math
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from fraudcore.contract.schema import Rows
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_chunks
from fraudcore.generated import DEFAULT_ROWS, generate
from models.model import Model
from producer.encode import Encoded, encode

_CHUNK_ROWS = 1000  # read back too quickly to put a row behind its schedule


class Feed:
    """From the file at `data`, or from the generated feed if that is None."""

    def __init__(
        self,
        data: DataFile | None,
        model: Model,
        *,
        held_out: bool = False,
        limit: int | None = None,
        carry: Sequence[str] = (),
    ) -> None:
        self.synthetic = data is None
        self.rows = 0
        self.labelled = self.has_own_ids = False
        self._carry = carry
        self.trained_on = 0
        """Rows that lie in the model's training period."""
        self.first_time, self.last_time = math.nan, -math.inf
        self._chunks = 0
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        cut = model.last_training_time
        if data is None:
            chunks = generate(model.schema, limit or DEFAULT_ROWS, after=cut)
        else:
            chunks = read_chunks(data, model.schema, carry)
        self._fill((rows[rows.times > cut] if held_out else rows for rows in chunks), model, limit)
        if not self.rows:
            raise SetupError(
                f"No row of {data} is later than the model's last training time, {cut:.0f}, "
                "so none is held out."
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def __iter__(self) -> Iterator[Encoded]:
        self._spool.seek(0)
        for _ in range(self._chunks):
            yield pickle.load(self._spool)

    def _fill(self, chunks: Iterable[Rows], model: Model, limit: int | None) -> None:
        for rows in filter(len, chunks):
            rows = rows if limit is None else rows[: limit - self.rows]
            if not self.rows:
                self.first_time = float(rows.times[0])
            self.last_time = max(self.last_time, float(rows.times.max()))
            self.rows += len(rows)
            self.labelled, self.has_own_ids = rows.labels is not None, rows.ids is not None
            self.trained_on += int((rows.times <= model.last_training_time).sum())
            for first in range(0, len(rows), _CHUNK_ROWS):
                chunk = encode(
                    rows[first : first + _CHUNK_ROWS],
                    model.schema,
                    self._carry,
                    synthetic=self.synthetic,
                )
                pickle.dump(chunk, self._spool)
                self._chunks += 1
            if self.rows == limit:
                break
