import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fraudcore.errors import SetupError
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DataArgument, JsonOption
from fraudstream.cli.training_options import SplitFor, with_destination, with_rule, with_split

if TYPE_CHECKING:
    from model_training.packing import Destination
    from model_training.thresholds import ThresholdRule

_JSON_SPELLINGS = {"None": "null", "True": "true", "False": "false"}


@with_file_options
@with_split
@with_rule
@with_destination
def train(
    data: DataArgument,
    describe: Describe,
    split_for: SplitFor,
    rule: "ThresholdRule | None",
    destination: "Destination",
    model: Annotated[
        str,
        Option(
            help="forest, dnn, dnn-ibm, tree, logistic, naive-bayes, svm, knn, extra-trees, "
            "boosting or ensemble."
        ),
    ] = "forest",
    sampler: Annotated[
        str | None, Option(help="none, undersample, smote or class-weight.", show_default="none")
    ] = None,
    scaler: Annotated[str, Option(help="standard, robust or minmax.")] = "standard",
    scale: Annotated[
        str | None, Option(help="The columns to scale, as A,B.", show_default="all")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", help="A hyperparameter, as in max_depth=8.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(
            min=1, max=10, help="For the threshold; 1 is one validation split.", show_default="5"
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a model, choose its threshold, test it, and write its bundle."""
    from fraudstream.cli.card import print_card
    from model_training.packing import train_bundle
    from model_training.recipe import Recipe
    from model_training.thresholds import ThresholdRule

    file = describe(data)
    recipe = Recipe(
        kind=model,
        split=split_for(file),
        sampler=sampler,
        scaler=scaler,
        scaled=tuple(scale.split(",")) if scale else None,
        params=dict(map(_parse_setting, settings or [])),
        rule=rule or ThresholdRule(),
        folds=folds,
    )
    trained = train_bundle(file, recipe, destination)
    if as_json:
        manifest = trained.manifest
        assert manifest.test is not None  # Only an imported model is untested.
        figures = {
            **asdict(manifest.test),
            "threshold": manifest.threshold.value,
            "threshold_rule": manifest.threshold.rule,
        }
        print(json.dumps(figures))
    else:
        print_card(trained)


def _parse_setting(text: str) -> tuple[str, Any]:
    """The value is read as JSON where it is JSON, and as text otherwise."""
    name, equals, value = text.partition("=")
    if not equals:
        raise SetupError(f"--set takes name=value, not {text}.")
    try:
        parsed = json.loads(_JSON_SPELLINGS.get(value, value))
        json.dumps(parsed, allow_nan=False)  # The bundle's manifest has to hold it.
    except json.JSONDecodeError:
        return name, value
    except (ValueError, RecursionError):
        raise SetupError(
            f"--set {name} cannot be stored in a bundle: give a finite number, text, or a list."
        ) from None
    return name, parsed
