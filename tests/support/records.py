"""Transaction records for tests that need no broker."""

import json
from dataclasses import dataclass

from fraudcore.contract.feed_file import FeedFile
from stream.decode.decoder import Decoder
from tests.support.files import FEATURES


@dataclass
class Record:
    payload: bytes | None
    at: int = 7
    own_headers: list | None = None

    def topic(self):
        return "in"

    def partition(self):
        return 3

    def offset(self):
        return self.at

    def timestamp(self):
        return 1, 1_700_000_000_000

    def key(self):
        return b"key"

    def value(self):
        return self.payload

    def headers(self):
        return self.own_headers


def transaction(**changes):
    """An ordinary one, as JSON. A field set to `...` is left out."""
    fields = {"id": "t-1", "Time": 5, **dict.fromkeys(FEATURES, 0.5), **changes}
    return json.dumps({name: value for name, value in fields.items() if value is not ...}).encode()


def fraud(**changes):
    """One that the shipped models alert on."""
    return transaction(V4=6, V10=-8, V11=5, V12=-8, V14=-10, V17=-8, **changes)


def as_transactions(table, run="run"):
    rows = table.drop(columns="Class").to_dict("index")
    return [json.dumps({"id": f"{run}-{row}", **fields}).encode() for row, fields in rows.items()]


def decode(records, schema, carry=(), **feed):
    """A record may be given as its bytes, or as the object that they spell."""
    values = [json.dumps(one).encode() if isinstance(one, dict | str) else one for one in records]
    records = [Record(one) if isinstance(one, bytes) else one for one in values]
    return Decoder(schema, FeedFile.model_validate(feed), carry).decode(records)


def alert(id_, score=0.9, **changes):
    model = {"name": "forest", "hash": "0"}
    when = "2030-01-01T00:00:00.000+00:00"
    fields = {"transaction_id": id_, "score": score, "amount": 1234.5, "scored_at": when}
    return json.dumps(fields | {"model": model} | changes)
