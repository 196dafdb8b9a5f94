"""Reads a whole table for a model with history, whose rows have to be put in time order."""

from collections.abc import Sequence
from dataclasses import replace

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.files.rows import read_all


def read_for_history(
    file: DataFile, schema: Schema, carry: Sequence[str] = (), *, use: Use = Use.IN_TIME
) -> tuple[Schema, Rows]:
    """Returns the schema with the file's own --label-delay, if it has one, and the rows."""
    if file.history:
        raise SetupError("--history is for training. The bundle carries its own definitions.")
    if file.label_delay_s is not None:
        schema = replace(schema, label_delay_s=file.label_delay_s)
    rows = read_all(file, schema, carry, use=use)
    if schema.frauds_by and rows.labels is None:
        raise SetupError(
            f"The model counts known frauds by {schema.frauds_by[0]}, so it needs labels, and "
            f"{file} has none. Name their column with --label, or their file with --labels."
        )
    return schema, rows
