"""Reads a table for learning from."""

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.places import Use
from fraudcore.files.rows import read_all
from fraudcore.files.survey import survey
from model_training.features import learn_categories
from model_training.recipe import Split


def read_and_split(data: DataFile, split: Split) -> tuple[Schema, Rows, Rows]:
    """Returns the schema that the training rows give, those rows, and the test rows."""
    use = Use.IN_TIME if split.method == "time" else Use.IN_ANY_ORDER
    schema = survey(data, use=use)
    rows = read_all(data, schema, use=use)
    if data.fraud_value and not rows.frauds.any():
        raise SetupError(f"No row of {data} has the --fraud-value in its column {schema.label}.")
    training, test = split.apply(rows)
    return learn_categories(schema, training, test)
