"""A log for what may hold for every batch, and would flood an ordinary one."""

import logging
import time

_REPEAT_EVERY_S = 600


class QuietLog:
    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._quiet_until: dict[object, float] = {}

    def warn(self, subject: object, message: str) -> None:
        """Says nothing if it has warned of this subject lately."""
        if time.monotonic() >= self._quiet_until.get(subject, 0):
            self._quiet_until[subject] = time.monotonic() + _REPEAT_EVERY_S
            self._log.warning("%s", message)
