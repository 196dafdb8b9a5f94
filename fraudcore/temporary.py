"""Uses the temporary folder, and names it in the error when it is full."""

import errno
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from fraudcore.errors import SetupError

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT)
_FULL_BELOW_BYTES = 1 << 20


def temporary_folder() -> Path:
    """Returns the first folder that takes a file, of TMPDIR and the system's usual ones."""
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError as error:
        raise SetupError(
            f"{error.strerror}: each is full, read-only or missing. Set TMPDIR to one with room."
        ) from None


def spool(chunks: Iterable[bytes]) -> IO[bytes]:
    """Writes the chunks to a temporary file, and returns it rewound, for the caller to close.

    Making the chunks must write to no other file, whose lack of room would get the wrong name.
    """
    try:
        with ExitStack() as close_on_failure:
            file = close_on_failure.enter_context(tempfile.TemporaryFile(dir=temporary_folder()))
            file.writelines(chunks)
            file.seek(0)  # This also writes out the buffer, so no write is left to fail later.
            close_on_failure.pop_all()
    except OSError as error:
        if error.errno in _OUT_OF_ROOM:
            raise _folder_is_full() from None
        raise
    return file


def raise_if_temporary_folder_is_full() -> None:
    """Call it when a process that writes there has failed, since its log cannot say why."""
    if shutil.disk_usage(temporary_folder()).free < _FULL_BELOW_BYTES:
        raise _folder_is_full() from None


def _folder_is_full() -> SetupError:
    return SetupError(
        f"The temporary folder {temporary_folder()} is full: make room there, "
        "or set TMPDIR to another folder."
    )
