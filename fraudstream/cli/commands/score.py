import csv
import shutil
import sys
import tempfile
from dataclasses import replace

from fraudcore.errors import SetupError
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DEFAULT_MODEL, DataArgument, ModelOption

_STARTS_A_FORMULA = ("=", "+", "-", "@")


@with_file_options
def score(data: DataArgument, describe: Describe, model: ModelOption = DEFAULT_MODEL) -> None:
    """Score a file offline. Prints CSV: row,score,alert, and id if the rows have one."""
    import numpy as np

    from fraudcore.files.rows import read_chunks
    from models.bundle import load

    loaded = load(model)
    roles = {role: getattr(loaded.schema, role) for role in ("time", "amount", "label")}
    unneeded = {role: None for role, name in roles.items() if name not in loaded.schema.features}
    # Held back until the last line is read, so that a bad file leaves no half of a result.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as result:
        writer = csv.writer(result, lineterminator="\n")
        for rows in read_chunks(describe(data), replace(loaded.schema, **unneeded)):  # type: ignore[arg-type]
            scores = loaded.score(rows.features)
            if len(unscored := rows.numbers[~np.isfinite(scores)]):
                raise SetupError(f"The model's score for row {unscored[0]} is not finite.")
            columns = {
                "row": rows.numbers.tolist(),
                "score": scores.tolist(),
                "alert": loaded.alerts(scores).astype(int).tolist(),
            }
            if rows.ids is not None:
                columns["id"] = ["'" * id_.startswith(_STARTS_A_FORMULA) + id_ for id_ in rows.ids]
            if rows.numbers[0] == 0:
                writer.writerow(columns)
            writer.writerows(zip(*columns.values(), strict=True))
        result.seek(0)
        shutil.copyfileobj(result, sys.stdout)
