"""Holds the worker's models and rules, and replaces them when sound new ones appear."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Floats
from fraudcore.contract.messages import ModelIdentity, Record
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models import bundle
from models.model import Model
from models.reasons import contributions
from models.rules.rulebook import Rulebook
from stream.decode.decoder import Decoder
from stream.decode.decoders import Decoders
from stream.ops.changes import FolderWatch
from stream.ops.memory import MemoryGuard
from stream.ops.rules_reloader import RulesReloader
from stream.ops.rules_source import RulesSource
from stream.ops.sampling import RecentRecords

log = logging.getLogger(__name__)

_TRIAL_ROWS = 4
_REFRESH_EVERY_S = 1.0

Admit = Callable[[Schema], None]
"""It raises if the cluster cannot keep the history that a new model needs."""


@dataclass(frozen=True)
class _Loaded:
    """A model and its rules change as one, since rules read its features through its decoder."""

    model: Model
    rules: Rulebook | None
    decoder: Decoder
    worst_record_s: float
    """The processor time of a record that alerts, since its reasons cost many scores."""


class ModelReloader:
    """Another thread loads what is new, and the agent's thread switches between batches."""

    def __init__(self, name: str, decoders: Decoders, threshold: float | None = None) -> None:
        self.swaps = Counter(switched=0, refused=0)
        self.rules_reloader: RulesReloader | None = None
        self.accepted = RecentRecords()
        """Records that the model in use has read, and that a new one has to be able to read."""
        self._decoders = decoders
        self._threshold = threshold
        self._folder = bundle.locate(name).absolute()
        self._changes = FolderWatch(self._folder)
        model = bundle.load(str(self._folder))
        if threshold is not None:
            model = replace(model, threshold=threshold)
        self._newest_model = model
        """The last sound bundle. It may not fit the rules."""
        self._in_use = self._latest = self._loaded(model, rules=None)

    @property
    def model(self) -> Model:
        return self._in_use.model

    @property
    def rules(self) -> Rulebook | None:
        return self._in_use.rules

    @property
    def decoder(self) -> Decoder:
        return self._in_use.decoder

    @property
    def worst_record_s(self) -> float:
        return self._in_use.worst_record_s

    def follow_rules(self, source: RulesSource, topics_latest: Callable[[], list[Record]]) -> None:
        """Call it before the first batch. Until one has come, `topics_latest` shows the fields."""

        def recent_fields() -> list[str]:
            return self._decoders.field_names(self.accepted.records() or topics_latest())

        self.rules_reloader = RulesReloader(source, self.model, recent_fields)
        self._in_use = self._latest = self._loaded(self.model, self.rules_reloader.rules)

    def switch(self) -> None:
        """Takes up the latest sound pair. Call it before a batch is sized for the model."""
        old, new = self._in_use, self._latest
        if new is old:
            return
        self._in_use = new
        if (model := new.model) is not old.model:
            self.swaps["switched"] += 1
            message = "Switched to model %s (%s), threshold %.6g."
            log.info(message, model.name, model.hash, model.threshold)
        if self.rules_reloader:
            self.rules_reloader.note_switch(old.rules, new.rules)

    def refresh(self, guard: MemoryGuard, admit: Admit) -> None:
        """Call it about once a second, from any one thread. It may take as long as a load."""
        try:
            if self._changes.has_settled_change():
                with guard.allowing_growth():
                    self._load_model(admit)
        except Exception as error:  # Nothing at that path may stop a model that works.
            self.swaps["refused"] += 1
            log.error("Keeping model %s (%s). %s", self.model.name, self.model.hash, error)
        if reloader := self.rules_reloader:
            reloader.refresh(guard, self._newest_model)
            if reloader.rules is not self._latest.rules:
                self._latest = self._loaded(reloader.model, reloader.rules)

    def _load_model(self, admit: Admit) -> None:
        self._newest_model = self._latest.model
        new = bundle.load(str(self._folder))
        if new.hash == self._latest.model.hash:
            return
        if self._threshold is not None:
            raise SetupError("--threshold was chosen for it, so a new model needs a restart.")
        if refused := self._decoders.make(new.schema).decode(self.accepted.records()).refused:
            _, cause = refused[0]
            raise SetupError(f"The new one cannot read the records now arriving: {cause}")
        admit(new.schema)
        self._newest_model = new
        if self.rules_reloader:
            self.rules_reloader.follow(new)
        self._latest = self._loaded(new, self.rules_reloader.rules if self.rules_reloader else None)

    def _loaded(self, model: Model, rules: Rulebook | None) -> _Loaded:
        decoder = self._decoders.make(model.schema, rules.fields.names if rules else ())
        rows = _unusual_rows(model)
        started = time.thread_time()
        contributions(model, rows)
        return _Loaded(model, rules, decoder, (time.thread_time() - started) / len(rows))


def _unusual_rows(model: Model) -> Floats:
    """Reasons take longest for these. Each number is at one end of training's, or at the other."""
    rows = np.tile(model.encoder.usual, (_TRIAL_ROWS, 1))
    random = np.random.default_rng(0)
    for column, feature in enumerate(model.manifest.features):
        if feature.edges and not feature.categories:
            rows[:, column] = random.choice([feature.edges[0], feature.edges[-1]], _TRIAL_ROWS)
    return rows


@dataclass(frozen=True)
class Models:
    live: ModelReloader
    shadow: ModelReloader | None = None

    @cached_property
    def by_role(self) -> dict[str, ModelReloader]:
        if self.shadow:
            return {"live": self.live, "shadow": self.shadow}
        return {"live": self.live}

    @property
    def worst_record_s(self) -> float:
        return sum(reloader.worst_record_s for reloader in self.by_role.values())

    def identities(self) -> dict[str, ModelIdentity]:
        return {role: reloader.model.identity for role, reloader in self.by_role.items()}

    def switch(self) -> None:
        for reloader in self.by_role.values():
            reloader.switch()


def keep_refreshing(models: Models, guard: MemoryGuard, admit: Admit) -> None:
    """It takes a thread of its own, so that a folder that hangs holds up nothing else."""

    def run() -> None:
        while True:
            time.sleep(_REFRESH_EVERY_S)
            for reloader in models.by_role.values():
                reloader.refresh(guard, admit)

    threading.Thread(target=run, name="reloader", daemon=True).start()
