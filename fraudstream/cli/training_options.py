"""Options that the commands which make models share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudstream.cli.dates import moment_in_table
from fraudstream.cli.options import option_group, positive, share

if TYPE_CHECKING:
    from model_training.packing import Destination
    from model_training.splitting import Split
    from model_training.thresholds import ThresholdRule

SplitFor = Callable[[DataFile], "Split"]
"""Makes the split for a table. Its dates may be numbers, which only the table can explain."""

_LONGEST_NAME = 64


def _split(
    split: Annotated[str, Option(help="time, random or stratified.")] = "time",
    test_size: Annotated[float, Option(help="The share of rows kept for the test.")] = 0.2,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For the split and the model.")] = 0,
    train_from: Annotated[str | None, Option(help="The first date to learn from.")] = None,
    train_until: Annotated[str | None, Option(help="Learn only from before this date.")] = None,
    test_from: Annotated[str | None, Option(help="The first date to test on.")] = None,
    test_until: Annotated[str | None, Option(help="Test only on rows before this date.")] = None,
) -> SplitFor:
    from model_training.splitting import Split
    from models.manifest import Periods

    def split_for(file: DataFile) -> Split:
        periods = Periods(
            train_from=moment_in_table("--train-from", train_from, file),
            train_until=moment_in_table("--train-until", train_until, file),
            test_from=moment_in_table("--test-from", test_from, file),
            test_until=moment_in_table("--test-until", test_until, file),
        )
        return Split(split, test_size, seed, periods)

    return split_for


def _rule(
    min_precision: Annotated[
        float | None,
        Option(help="Catch the most at this precision. train's default is 0.9.", callback=share),
    ] = None,
    alert_rate: Annotated[
        float | None, Option(help="Alert on at most this share of rows.", callback=share)
    ] = None,
    alerts_per_day: Annotated[
        float | None, Option(help="Alert on at most this many a day.", callback=positive)
    ] = None,
    review_cost: Annotated[
        float | None,
        Option(help="Weigh this cost per alert against the amounts.", callback=positive),
    ] = None,
    threshold: Annotated[float | None, Option(help="Use this threshold.", callback=share)] = None,
) -> "ThresholdRule | None":
    from model_training.thresholds import ThresholdRule

    options = {
        "min-precision": min_precision,
        "alert-rate": alert_rate,
        "alerts-per-day": alerts_per_day,
        "review-cost": review_cost,
        "threshold": threshold,
    }
    rules = [ThresholdRule(name, value) for name, value in options.items() if value is not None]
    if len(rules) > 1:
        raise SetupError(f"Give either --{rules[0].name} or --{rules[1].name}.")
    return rules[0] if rules else None


def _model_name(name: str | None) -> str | None:
    if name is not None and not (
        name.strip() and name.isprintable() and len(name) <= _LONGEST_NAME
    ):
        raise BadParameter(f"it must be plain text of 1 to {_LONGEST_NAME} characters.")
    return name


def _destination(
    out: Annotated[Path, Option(help="The bundle's folder.")],
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a bundle at --out.")] = False,
    keep_training_rows: Annotated[
        bool, Option("--keep-training-rows", help="Allow real rows in the bundle (knn, svm).")
    ] = False,
    name: Annotated[
        str | None, Option(help="The name that its alerts show.", callback=_model_name)
    ] = None,
) -> "Destination":
    from model_training.packing import Destination

    return Destination(out, overwrite, keep_training_rows, name)


with_split = option_group("split_for", _split)
with_rule = option_group("rule", _rule)
with_destination = option_group("destination", _destination)
