"""Options that the commands which make models share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from fraudstream.cli.options import option_group

if TYPE_CHECKING:
    from model_training.packing import Destination
    from model_training.recipe import Split


def _split(
    split: Annotated[str, Option(help="time, random or stratified.")] = "time",
    test_size: Annotated[float, Option(help="The share of rows kept for the test.")] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the split and the model.")] = 0,
) -> "Split":
    from model_training.recipe import Split

    return Split(split, test_size, seed)


def _destination(
    out: Annotated[Path, Option(help="The bundle's folder.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a bundle at --out.")] = False,
    keep_training_rows: Annotated[
        bool, Option("--keep-training-rows", help="Allow real rows in the bundle (knn, svm).")
    ] = False,
) -> "Destination":
    from model_training.packing import Destination

    return Destination(out, overwrite, keep_training_rows)


with_split = option_group("split", _split)
with_destination = option_group("destination", _destination)
