"""A batch of records in, a matrix of features out. Bad records come back beside the good."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import orjson

from fraudcore.contract.dead_letters import origin_id
from fraudcore.contract.messages import ID_FIELD, LONGEST_ID, Record
from fraudcore.contract.schema import Floats, Schema
from fraudcore.errors import BadRecordError
from stream.decode.parse import feature, own_id, parse

try:
    from stream.decode._gather import gather
except ImportError:
    gather = None  # type: ignore[assignment]

Refusal = tuple[Record, BadRecordError]

_ID_COLUMN = -1


@dataclass(frozen=True)
class Batch:
    """`records`, `ids` and `features` line up, and hold only what can be scored."""

    schema: Schema
    records: Sequence[Record]
    ids: list[str]
    features: Floats
    refused: list[Refusal]

    def without(self, errors: dict[int, BadRecordError]) -> "Batch":
        kept = [row for row in range(len(self.ids)) if row not in errors]
        return Batch(
            schema=self.schema,
            records=[self.records[row] for row in kept],
            ids=[self.ids[row] for row in kept],
            features=self.features[kept],
            refused=self.refused + [(self.records[row], error) for row, error in errors.items()],
        )


def decode(records: Sequence[Record], schema: Schema) -> Batch:
    features = np.empty((len(records), len(schema.features)))
    ids = _decode_plain_records(records, schema, features)
    batch = Batch(schema, records, ids, features, refused=[])
    if all(ids):
        return batch
    errors = {}
    for row, record in enumerate(records):
        if ids[row]:
            continue
        try:
            ids[row], features[row] = _decode_one(record, schema)
        except BadRecordError as error:
            # The tracebacks of the error and of its causes refer to this frame. That cycle would
            # keep the batch in memory, so a copy is kept that has neither.
            errors[row] = BadRecordError(error.reason, str(error))
    return batch.without(errors) if errors else batch


def _decode_plain_records(records: Sequence[Record], schema: Schema, features: Floats) -> list[str]:
    """Fills `features` in C. Returns the ids, with "" for each record that is left to Python."""
    if gather is None:
        return [""] * len(records)
    payloads = tuple([record.value() for record in records])
    columns = {schema.id or ID_FIELD: _ID_COLUMN}
    columns.update(zip(schema.features, count()))
    return gather(orjson.loads, payloads, columns, schema.readings, LONGEST_ID, features)


def _decode_one(record: Record, schema: Schema) -> tuple[str, list[float]]:
    fields = parse(record.value())
    features = [feature(fields, name, schema) for name in schema.features]
    id_ = own_id(fields, schema.id) if schema.id else None
    return id_ or own_id(fields, ID_FIELD) or origin_id(record), features
