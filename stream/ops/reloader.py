"""Holds a model, and replaces it when a sound new bundle appears at its path."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from fraudcore.contract.messages import Record
from fraudcore.errors import SetupError
from models import bundle
from stream.decode.batch import decode

log = logging.getLogger(__name__)

_RECENT_RECORDS = 200
_RECENT_PER_BATCH = 20


class ModelReloader:
    """The agent reads `model` once a batch, so a swap always falls between two batches."""

    def __init__(self, name: str, threshold: float | None = None) -> None:
        self.swaps = Counter(switched=0, refused=0)
        self._name, self._threshold = name, threshold
        self._folder = bundle.locate(name).absolute()
        self._tried = self._seen = self._look()
        self._accepted: deque[Record] = deque(maxlen=_RECENT_RECORDS)
        model = bundle.load(name)
        self.model = model if threshold is None else replace(model, threshold=threshold)

    def note_accepted(self, records: Sequence[Record]) -> None:
        self._accepted.extend(records[:: len(records) // _RECENT_PER_BATCH + 1])

    def refresh(self) -> None:
        """Call it about once a second, from any one thread. It may take as long as a load."""
        before, self._seen = self._seen, self._look()
        if self._seen != before or self._seen == self._tried:  # still being copied, or no news
            return
        self._tried = self._seen
        try:
            self._swap()
        except Exception as error:  # nothing at that path may stop a model that works
            self.swaps["refused"] += 1
            log.error("Keeping model %s (%s). %s", self.model.name, self.model.hash, error)

    def _swap(self) -> None:
        new = bundle.load(self._name)
        if new.hash == self.model.hash:
            return
        if self._threshold is not None:
            raise SetupError("--threshold was chosen for it, so a new model needs a restart.")
        if refused := decode(list(self._accepted), new.schema).refused:
            raise SetupError(f"The new one cannot read the records now arriving: {refused[0][1]}")
        self.model = new
        self.swaps["switched"] += 1
        log.info("Switched to model %s (%s), threshold %.6g.", new.name, new.hash, new.threshold)

    def _look(self) -> list[tuple[int, ...]]:
        """Changes whenever a file does, or a link on the way to one."""
        try:
            found = [path.stat() for path in sorted(self._folder.iterdir())]
        except OSError:
            return []
        return [(file.st_ino, file.st_size, file.st_ctime_ns) for file in found]
