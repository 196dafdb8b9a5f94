import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DEFAULT_MODEL, JsonOption, ModelOption, share
from fraudstream.cli.training_options import with_destination

if TYPE_CHECKING:
    from model_training.packing import Destination

log = logging.getLogger(__name__)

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
@with_destination
def import_(
    file: Annotated[Path, Argument(help=".keras, .h5, or a pickled scikit-learn model.")],
    data: Annotated[list[Path], Option(help="The rows that it was trained on.")],
    destination: "Destination",
    describe: Describe,
    scaler_file: Annotated[
        Path | None, Option(help="A pickled scaler that goes before the model.")
    ] = None,
    threshold: Annotated[float, Option(help="Alert from this score.", callback=share)] = 0.5,
    trust_pickle: Annotated[
        bool, Option("--trust-pickle", help="Open pickles, which can run any code.")
    ] = False,
) -> None:
    """Make a bundle of a Keras dense network, or a scikit-learn model or pipeline."""
    from fraudstream.cli.card import print_card
    from model_training.importing.importer import import_model, open_model

    original = open_model(file, scaler_file, trusted=trust_pickle)
    model, rows_verified = import_model(original, file.stem, describe(data), threshold, destination)
    log.info("It scores as the original does on %s rows.", f"{rows_verified:,}")
    print_card(model)
