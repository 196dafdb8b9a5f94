"""Notices that files have changed, and whether their writer has finished."""

import fcntl
import signal
import sys
from contextlib import suppress
from pathlib import Path

Mark = tuple[int, ...]


class FolderWatch:
    def __init__(self, folder: Path) -> None:
        """Make it before the folder is first read, so that no change is missed."""
        self._folder = folder
        self._seen = self._reported = self._look()

    def has_settled_change(self) -> bool:
        """True once for each change, at the first call that finds the files as the last did."""
        marks = self._look()
        is_being_copied = marks != self._seen
        self._seen = marks
        if is_being_copied or marks == self._reported:
            return False
        self._reported = marks
        return True

    def _look(self) -> list[Mark]:
        try:
            return list(map(mark_of, sorted(self._folder.iterdir())))
        except OSError:
            return []


def mark_of(path: Path) -> Mark:
    """It changes whenever the file does, or a link on the way to it."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def is_open_for_writing(path: Path) -> bool:
    """Linux tells a file's owner, by refusing a lease. For anyone else this is False."""
    if sys.platform != "linux":
        return False
    with suppress(OSError), path.open("rb") as file:
        # A writer who comes during the lease sends its holder a signal. This one is harmless.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return True
    return False
