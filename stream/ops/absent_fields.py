"""Notices a field that alerts were meant to report, and that records do not have."""

from collections.abc import Iterator

from fraudcore.contract.values import NoValue, as_text
from stream.decode.batch import Batch
from stream.decode.wanted import Wanted


def unreported_fields(batch: Batch, wanted: Wanted) -> Iterator[str]:
    """Yields a sentence for each that no row has a value for. The batch has at least one row."""
    for name in wanted.asked_for:
        values = batch.fields[name]
        if any(as_text(value) is not None for value in values):
            continue
        path = wanted.sources[name].path
        if values[0] is NoValue.ABSENT:
            yield f"Alerts will lack {name}: the latest transactions have no {path}."
        else:
            yield f"Alerts will lack {name}: {path} is not one value, so give a path within it."
    if batch.schema.id and batch.schema.id not in wanted.asked_for and not any(batch.own_ids):
        yield f"The latest transactions have no {batch.schema.id}, so their ids are made up."
