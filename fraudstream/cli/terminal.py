"""Results go to stdout; logs and progress to stderr. Text from records stays text."""

import json
import logging
import sys
from datetime import UTC, datetime

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Stderr(logging.Handler):
    """Looks sys.stderr up each time, because a progress bar swaps it to keep lines above itself."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        about = {"time": time, "level": record.levelname, "logger": record.name}
        return json.dumps(about | {"message": super().format(record)})


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        is_last_word = record.levelno == logging.CRITICAL
        return f"error: {record.message}" if is_last_word else super().formatMessage(record)


_STYLES = {
    "brief": _Text(),
    "text": _Text("%(asctime)s %(levelname)s %(message)s"),
    "json": _Json(),
}


def set_up_logging(style: str = "brief") -> None:
    handler = _Stderr()
    handler.setFormatter(_STYLES[style])
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    for library in ("faust", "mode", "stream.consume.transport", "matplotlib"):
        logging.getLogger(library).setLevel(logging.WARNING)


def plain(text: object) -> str:
    """Spells out control characters, which could otherwise move the cursor or forge a line."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def progress_bar() -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        refresh_per_second=4,
    )


def spell_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
