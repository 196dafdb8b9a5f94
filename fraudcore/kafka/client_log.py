"""librdkafka's own log. It repeats an error many times a second, so most of it is held back."""

import logging
import time

_ERROR_EVERY_S = 30.0


class _Throttle(logging.Filter):
    """Passes an error now and then, and all that `-X debug=…` asks for."""

    _next_at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + _ERROR_EVERY_S
            # A critical line would be printed as the error that ended the command.
            record.levelno = logging.ERROR
            record.levelname = "ERROR"
            return True
        return record.levelno == logging.DEBUG


client_log = logging.getLogger("librdkafka")
client_log.addFilter(_Throttle())
client_log.setLevel(logging.DEBUG)
