"""Holds the worker's models, and replaces one when a sound new bundle appears at its path."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fraudcore.contract.messages import ModelIdentity, Record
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
        self._threshold = threshold
        self._folder = bundle.locate(name).absolute()
        self._files_seen = self._files_tried = self._look_at_files()
        self._accepted: deque[Record] = deque(maxlen=_RECENT_RECORDS)
        model = bundle.load(str(self._folder))
        self.model = model if threshold is None else replace(model, threshold=threshold)

    def note_accepted(self, records: Sequence[Record]) -> None:
        """Keeps a few of the records, which a new model has to be able to read."""
        step = len(records) // _RECENT_PER_BATCH + 1
        self._accepted.extend(records[::step])

    def refresh(self) -> None:
        """Call it about once a second, from any one thread. It may take as long as a load."""
        files = self._look_at_files()
        is_being_copied = files != self._files_seen
        self._files_seen = files
        if is_being_copied or files == self._files_tried:
            return
        self._files_tried = files
        try:
            self._swap()
        except Exception as error:  # Nothing at that path may stop a model that works.
            self.swaps["refused"] += 1
            log.error("Keeping model %s (%s). %s", self.model.name, self.model.hash, error)

    def _swap(self) -> None:
        new = bundle.load(str(self._folder))
        if new.hash == self.model.hash:
            return
        if self._threshold is not None:
            raise SetupError("--threshold was chosen for it, so a new model needs a restart.")
        if refused := decode(list(self._accepted), new.schema).refused:
            _, cause = refused[0]
            raise SetupError(f"The new one cannot read the records now arriving: {cause}")
        self.model = new
        self.swaps["switched"] += 1
        log.info("Switched to model %s (%s), threshold %.6g.", new.name, new.hash, new.threshold)

    def _look_at_files(self) -> list[tuple[int, ...]]:
        """The result changes whenever a file does, or a link on the way to one."""
        try:
            files = [path.stat() for path in sorted(self._folder.iterdir())]
        except OSError:
            return []
        return [(file.st_ino, file.st_size, file.st_ctime_ns) for file in files]


@dataclass(frozen=True)
class Models:
    live: ModelReloader
    shadow: ModelReloader | None = None

    @cached_property
    def by_role(self) -> dict[str, ModelReloader]:
        if self.shadow:
            return {"live": self.live, "shadow": self.shadow}
        return {"live": self.live}

    def identities(self) -> dict[str, ModelIdentity]:
        return {role: reloader.model.identity for role, reloader in self.by_role.items()}

    def refresh(self) -> None:
        for reloader in self.by_role.values():
            reloader.refresh()
