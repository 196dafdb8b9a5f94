"""Keeps a worker's rules in step with their files, and with the model whose features they read."""

import logging
from collections import Counter
from collections.abc import Callable

from fraudcore.errors import SetupError
from models.model import Model
from models.rules.file import RulesFile
from models.rules.names import Names
from models.rules.rulebook import Rulebook
from stream.ops.memory import MemoryGuard
from stream.ops.rules_source import RulesSource

log = logging.getLogger(__name__)


class RulesReloader:
    """`rules` always fit `model`. One thread calls `follow` and `refresh`."""

    def __init__(
        self, source: RulesSource, model: Model, recent_fields: Callable[[], list[str]]
    ) -> None:
        self.swaps = Counter(switched=0, refused=0)
        self.model = model
        names = Names(model.encoder.schema, recent_fields, is_starting=True)
        self.rules = Rulebook(source.newest, names)
        self._source = source
        self._recent_fields = recent_fields
        self._has_refused = False
        _announce(self.rules)

    def follow(self, model: Model) -> None:
        """Takes up a new model, with the newest rules that fit it. Raises if none do."""
        try:
            self._take(model, self._source.newest)
        except SetupError:
            self._take(model, self.rules.file)

    def refresh(self, guard: MemoryGuard, newest_model: Model) -> None:
        """A model that was refused for the old rules' sake is taken up with rules that fit it."""
        try:
            if self._source.has_changed():
                with guard.allowing_growth():
                    self._load(newest_model)
        except Exception as error:  # Nothing in those files may stop rules that work.
            self.swaps["refused"] += 1
            self._has_refused = True
            log.error("Keeping rules %s. %s", self.rules.file.version, error)

    def note_switch(self, old: Rulebook | None, new: Rulebook | None) -> None:
        """The agent's thread calls it, once `new` is in use."""
        if old and new and new.file is not old.file:
            self.swaps["switched"] += 1
            _announce(new)

    def _load(self, newest_model: Model) -> None:
        if (new := self._source.read()) is None:
            return
        if new.version != self.rules.file.version:
            try:
                self._take(newest_model, new)
            except SetupError:
                self._take(self.model, new)
        elif self._has_refused:
            log.info("The files are again those of rules %s.", new.version)
        self._has_refused = False

    def _take(self, model: Model, file: RulesFile) -> None:
        dropped = set(self.model.schema.derived_names) - set(model.schema.derived_names)
        in_use = self.rules.fields.names
        names = Names(model.encoder.schema, self._recent_fields, dropped=dropped, in_use=in_use)
        self.rules = Rulebook(file, names)
        self.model = model


def _announce(rules: Rulebook) -> None:
    log.info("Using rules %s: %s.", rules.file.version, rules.file.summary)
    for doubt in rules.doubts:
        log.warning("%s", doubt)
