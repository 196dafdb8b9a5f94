import csv
import io
import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fraudcore.errors import SetupError
from fraudcore.temporary import spool
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DEFAULT_MODEL, DataArgument, ModelOption

if TYPE_CHECKING:
    from fraudcore.contract.schema import Rows, Schema
    from models.model import Model

_STARTS_A_FORMULA = ("=", "+", "-", "@")


@with_file_options
def score(data: DataArgument, describe: Describe, model: ModelOption = DEFAULT_MODEL) -> None:
    """Score a file offline. Prints CSV: row,score,alert, and id if the rows have one."""
    from fraudcore.files.rows import read_chunks
    from models.bundle import load

    loaded = load(model)
    schema = _without_unneeded_columns(loaded.schema)
    chunks = read_chunks(describe(data), schema)
    # The result is held back until the last line is read, so that a bad file prints none of it.
    spooled = spool(_scores_as_csv(loaded, chunks))
    with io.TextIOWrapper(spooled, encoding="utf-8", newline="") as result:
        shutil.copyfileobj(result, sys.stdout)


def _scores_as_csv(model: "Model", chunks: Iterable["Rows"]) -> Iterator[bytes]:
    for rows in chunks:
        columns = _score_rows(model, rows)
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        if rows.numbers[0] == 0:
            writer.writerow(columns.keys())
        writer.writerows(zip(*columns.values(), strict=True))
        yield text.getvalue().encode()


def _without_unneeded_columns(schema: "Schema") -> "Schema":
    """A file needs a time, an amount or a label only if the model reads it as a feature."""

    def if_feature(column: str | None) -> str | None:
        return column if column in schema.features else None

    return replace(
        schema,
        time=if_feature(schema.time),
        amount=if_feature(schema.amount),
        label=if_feature(schema.label),
    )


def _score_rows(model: "Model", rows: "Rows") -> dict[str, list[Any]]:
    """Returns the output's columns, by their headings."""
    import numpy as np

    scores = model.score(rows.features)
    unscored = rows.numbers[~np.isfinite(scores)]
    if len(unscored) > 0:
        raise SetupError(f"The model's score for row {unscored[0]} is not finite.")
    columns = {
        "row": rows.numbers.tolist(),
        "score": scores.tolist(),
        "alert": model.alerts(scores).astype(int).tolist(),
    }
    if rows.ids is not None:
        columns["id"] = [_escape_formula(id_) for id_ in rows.ids]
    return columns


def _escape_formula(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    if cell.startswith(_STARTS_A_FORMULA):
        return "'" + cell
    return cell
