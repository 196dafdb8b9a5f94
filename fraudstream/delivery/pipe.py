"""A script at the other end of a pipe, as a destination.

The pipe holds one alert at a time. An alert is done once the script has come back for more: when it
takes the next one, or is seen waiting for it.
"""

import fcntl
import logging
import os
import select
import sys
import termios
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fraudcore.contract.reading import ReceivedAlert
from fraudcore.errors import RunError
from fraudstream.delivery.printing import as_json_line

log = logging.getLogger(__name__)

_LONGEST_PAUSE_S = 0.02
_SEEN_WAITING_WITHIN_S = 0.5
_UNSEEN_GRACE_S = 2.0
_LAST_ALERT_TIMEOUT_S = 300.0


class Pipe:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._poll = select.poll()
        # With no event asked for, it reports only that the other end has been closed.
        self._poll.register(descriptor, 0)
        self._in_hand: ReceivedAlert | None = None
        self._taken_at = 0.0
        self._can_see_waiting: bool | None = None

    def send(self, received: ReceivedAlert) -> None:
        line = as_json_line(received).encode()
        if self._can_see_waiting is None:
            # A script that has only the start of a line has to be waiting for the rest.
            self._hand_over(line[:1])
            self._can_see_waiting = self._sees_waiting_soon()
            line = line[1:]
        self._hand_over(line)
        self._in_hand = received
        self._taken_at = time.monotonic()

    def unfinished(self) -> Iterable[ReceivedAlert]:
        return [self._in_hand] if self._in_hand else []

    def tend(self) -> None:
        has_come_back = self._in_hand is not None and self._has_come_back()
        self._require_open()
        if has_come_back:
            self._in_hand = None

    def finish(self) -> None:
        while self._in_hand:
            if time.monotonic() > self._taken_at + _LAST_ALERT_TIMEOUT_S:
                log.warning(
                    "The reader has not come back after the last alert. It will come again."
                )
                return
            time.sleep(_LONGEST_PAUSE_S)
            self.tend()

    def _has_come_back(self) -> bool:
        """A script with an event loop never shows that it waits, so it only has to stay alive."""
        if self._can_see_waiting:
            return _is_waited_on(self._descriptor)
        return time.monotonic() > self._taken_at + _UNSEEN_GRACE_S

    def _sees_waiting_soon(self) -> bool:
        deadline = time.monotonic() + _SEEN_WAITING_WITHIN_S
        while not _is_waited_on(self._descriptor):
            if time.monotonic() > deadline:
                return False
            time.sleep(_LONGEST_PAUSE_S)
        return True

    def _hand_over(self, content: bytes) -> None:
        """Returns once the script has read all of it."""
        with suppress(BrokenPipeError):
            while content:
                content = content[os.write(self._descriptor, content) :]
        started = time.monotonic()
        while content or self._holds_unread_bytes():
            self._require_open()
            time.sleep(min((time.monotonic() - started) / 10, _LONGEST_PAUSE_S))

    def _holds_unread_bytes(self) -> bool:
        count = fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4))
        return int.from_bytes(count, sys.byteorder) > 0

    def _require_open(self) -> None:
        if self._poll.poll(0):
            raise RunError(
                "The reader has closed the pipe. The group goes on from the first alert that it "
                "had not finished."
            )


def _is_waited_on(descriptor: int) -> bool:
    """Linux shows that a process is blocked on a pipe, but not on which. It must have no other."""
    pipe = {os.fstat(descriptor).st_ino}
    for place in Path("/proc").glob("[0-9]*"):
        # A process may end meanwhile, or belong to another user.
        with suppress(OSError):
            waits = (path.read_text() for path in place.glob("task/*/wchan"))
            if any("pipe_read" in wait for wait in waits) and _pipes_read_by(place) == pipe:
                return True
    return False


def _pipes_read_by(process: Path) -> set[int]:
    links = (link for link in (process / "fd").iterdir() if link.is_fifo())
    # Each link has the permissions that its file was opened with.
    return {link.stat().st_ino for link in links if link.lstat().st_mode & 0o400}
