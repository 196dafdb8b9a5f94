"""What Linux shows of the processes that read a pipe. Those of another user cannot be seen."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_BLOCKED_ON_A_PIPE = "pipe_read"


def is_waited_on(descriptor: int) -> bool:
    """Linux shows that a thread is blocked on a pipe, but not on which. It must have no other."""
    pipe = os.fstat(descriptor).st_ino
    for thread in Path("/proc").glob("[0-9]*/task/*"):
        # A process may end meanwhile, or belong to another user.
        with suppress(OSError):
            if _BLOCKED_ON_A_PIPE in _wait_of(thread) and _waits_for_only(pipe, thread):
                return True
    return False


def is_read_by_an_event_loop(descriptor: int) -> bool:
    """Call it while the reader is known to be waiting for input."""
    waits = " ".join(_waits_of_readers(os.fstat(descriptor).st_ino))
    return _BLOCKED_ON_A_PIPE not in waits and bool(re.search("poll|select", waits))


def _waits_for_only(pipe: int, thread: Path) -> bool:
    """A shell opens and closes a pipe for each `$(…)`, so it must not run during the look."""
    sleeps = _count_sleeps(thread)
    was_blocked = _BLOCKED_ON_A_PIPE in _wait_of(thread)
    has_only_this = _pipes_read_by(thread) == {pipe}
    is_blocked = _BLOCKED_ON_A_PIPE in _wait_of(thread)
    return was_blocked and has_only_this and is_blocked and _count_sleeps(thread) == sleeps


def _waits_of_readers(pipe: int) -> Iterator[str]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if pipe in _pipes_read_by(process):
                yield _wait_of(process)


def _wait_of(thread: Path) -> str:
    """The name of the kernel's function in which it sleeps."""
    return (thread / "wchan").read_text()


def _count_sleeps(thread: Path) -> list[bytes]:
    return re.findall(rb"ctxt_switches:\s+(\d+)", (thread / "status").read_bytes())


def _pipes_read_by(thread: Path) -> set[int]:
    links = (link for link in (thread / "fd").iterdir() if link.is_fifo())
    # Each link has the permissions that its file was opened with.
    return {link.stat().st_ino for link in links if link.lstat().st_mode & 0o400}
