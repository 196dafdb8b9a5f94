import gc
import shutil
import sys

from fraudcore.temporary import spool
from fraudstream.cli.data_options import Describe, with_file_options
from fraudstream.cli.options import DEFAULT_MODEL, DataArgument, ModelOption


@with_file_options
def score(data: DataArgument, describe: Describe, model: ModelOption = DEFAULT_MODEL) -> None:
    """Score a table offline. Prints CSV: row,score,alert, and id if the rows have one."""
    from fraudstream.scoring import scores_as_csv
    from models.bundle import load

    gc.freeze()  # Python would search all of pandas for garbage as it exits.
    # The result is held back until the last line is read, so that a bad file prints none of it.
    with spool(scores_as_csv(describe(data), load(model))) as result:
        shutil.copyfileobj(result, sys.stdout.buffer)
