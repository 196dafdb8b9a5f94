import gc
import shutil
import sys
from typing import Annotated

from typer import Option

from fraudcore.temporary import spool
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DEFAULT_MODEL, DataArgument, ModelOption, RulesOption


@with_file_options
def score(
    data: DataArgument,
    describe: Describe,
    model: ModelOption = DEFAULT_MODEL,
    rules: RulesOption = None,
    show_features: Annotated[
        bool, Option("--show-features", help="Also print the features, history's among them.")
    ] = False,
    explain: Annotated[
        str | None, Option(metavar="ID", help="Explain only this transaction, or row's number.")
    ] = None,
) -> None:
    """Score a table offline. Prints CSV: row,score,alert, and id if the rows have one."""
    from fraudstream.scoring import find_transaction, rules_for, scores_as_csv
    from models.bundle import load
    from models.rules.file import read_rules

    gc.freeze()  # Python would search all of pandas for garbage as it exits.
    file, loaded = describe(data), load(model)
    rulebook = rules_for(file, loaded, read_rules(rules)) if rules else None
    if explain is not None:
        from fraudstream.cli.explanation import print_explanation

        print_explanation(
            loaded, rulebook, find_transaction(file, loaded.schema, rulebook, explain)
        )
        return
    # The result is held back until the last line is read, so that a bad file prints none of it.
    with spool(scores_as_csv(file, loaded, rulebook, show_features=show_features)) as result:
        shutil.copyfileobj(result, sys.stdout.buffer)
