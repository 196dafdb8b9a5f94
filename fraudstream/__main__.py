"""Runs the command for `python -m fraudstream`."""

import sys
from pathlib import Path


def _drop_working_folder_from_path() -> None:
    """Python puts the working folder first on the path, where its `models` would hide ours.

    The folder stays if this package is in it, as in a clone's root.
    """
    if sys.flags.safe_path:  # Python was run with -P, so it did not add the folder.
        return
    first_on_path = Path(sys.path[0]).resolve()
    our_folder = Path(__file__).resolve().parents[1]
    if first_on_path != our_folder:
        del sys.path[0]


_drop_working_folder_from_path()

from fraudstream.cli.app import main  # noqa: E402

main()
