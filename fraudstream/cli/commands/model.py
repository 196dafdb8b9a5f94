from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from fraudstream.cli.data_options import Describe, names, with_file_options
from fraudstream.cli.dates import moment_in_table
from fraudstream.cli.options import DEFAULT_MODEL, JsonOption, ModelOption
from fraudstream.cli.training_options import with_destination, with_rule

if TYPE_CHECKING:
    from model_training.packing import Destination
    from model_training.thresholds import ThresholdRule

app = Typer(help="Describe a bundle, or make one from your own model.")


@app.command()
def show(
    bundle: Annotated[str | None, Argument(help="The same as --model.")] = None,
    model: ModelOption = DEFAULT_MODEL,
    as_json: JsonOption = False,
) -> None:
    """Print a bundle's card, and the thresholds to choose from."""
    from fraudstream.cli.card import print_card
    from models.bundle import load

    loaded = load(bundle or model)
    if as_json:
        print(loaded.manifest_json)
    else:
        print_card(loaded)


@app.command("import")
@with_file_options
@with_rule
@with_destination
def import_(
    file: Annotated[
        Path,
        Argument(help="A file of XGBoost, LightGBM or Keras, or a pickled model or pipeline."),
    ],
    data: Annotated[list[Path], Option(help="The rows that it was trained on, and any later.")],
    rule: "ThresholdRule | None",
    destination: "Destination",
    describe: Describe,
    train_until: Annotated[
        str | None, Option(help="It saw no row from this date on, so those can judge it.")
    ] = None,
    features_of: Annotated[
        str | None, Option(help="The bundle whose `score --show-features` it was fitted to.")
    ] = None,
    scaler_file: Annotated[
        Path | None, Option(help="A pickled scaler that goes before the model.")
    ] = None,
    scale: Annotated[
        list[str] | None, Option(help="The scaler's columns, as A,B, if it has no names for them.")
    ] = None,
    trust_pickle: Annotated[
        bool, Option("--trust-pickle", help="Open pickles, which can run any code.")
    ] = False,
) -> None:
    """Make a bundle of an XGBoost, LightGBM, scikit-learn or Keras model."""
    from fraudstream.cli.card import print_card
    from model_training.importing.importer import Import, import_model
    from model_training.importing.opening import open_model
    from models.bundle import load

    table = describe(data)
    lent = load(features_of).schema if features_of else None
    settings = Import(
        name=file.stem,
        rule=rule,
        train_until=moment_in_table("--train-until", train_until, table, lent),
        lent=lent,
    )
    original = open_model(file, scaler_file, names(scale), trusted=trust_pickle)
    print_card(import_model(original, table, settings, destination))
