"""How a record names its schema in Schema Registry."""

from fraudcore.contract.messages import Record
from fraudcore.contract.records import headers_of

BY_ID = 0
BY_GUID = 1
PREFIX_LENGTHS = {BY_ID: 1 + 4, BY_GUID: 1 + 16}
"""A prefix's first byte says which kind it is."""
SCHEMA_HEADER = "__value_schema_id"


def schema_header(record: Record) -> bytes | None:
    """Returns the prefix of a record that has it in a header, and not before its value."""
    for name, value in headers_of(record):
        if name == SCHEMA_HEADER:
            return value
    return None
