"""A model ready to score: the one path from features to alerts, offline and on the stream."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fraudcore.contract.arrays import Flags, Floats, Indices
from fraudcore.contract.messages import ModelIdentity
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import mask_card_numbers, names_a_card, names_a_code
from fraudcore.errors import SetupError
from models.encoder import Encoder
from models.engines.base import Engine
from models.engines.swaps import Swaps
from models.history.meanings import meanings
from models.manifest import Manifest


@dataclass(frozen=True)
class Scaler:
    kind: str
    center: Floats
    scale: Floats

    def apply(self, features: Floats) -> Floats:
        if self._changes_nothing:
            return features
        scaled = features - self.center
        scaled /= self.scale
        return scaled

    @cached_property
    def _changes_nothing(self) -> bool:
        return not self.center.any() and bool((self.scale == 1).all())


@dataclass(frozen=True)
class Model:
    name: str
    hash: str
    encoder: Encoder
    scaler: Scaler
    engine: Engine
    threshold: float
    last_training_time: float
    manifest: Manifest
    manifest_json: str
    """The manifest on one line, exactly as the bundle has it."""

    @property
    def schema(self) -> Schema:
        """It describes a record. `score` takes the derived features too, after the record's own."""
        return self.encoder.schema.of_records

    def score(self, features: Floats) -> Floats:
        with _allowing_overflow():
            return self.engine.score(self._inputs(features))

    def score_swaps(self, features: Floats) -> Floats:
        """Scores the trials that Swaps describes."""
        with _allowing_overflow():
            x = self._inputs(features)
            swaps = Swaps(x, self._usual_inputs, self.encoder.owners, features.shape[1])
            return self.engine.score_swaps(swaps)

    def alerts(self, scores: Floats) -> Flags:
        return scores >= self.threshold

    @cached_property
    def meanings(self) -> dict[str, str]:
        return meanings(self.schema)

    @cached_property
    def of_the_card(self) -> dict[int, str]:
        """The columns of the features that describe a card's past, each with its meaning."""
        names = {one.name for one in self.schema.derived if one.is_of_the_card}
        columns = enumerate(self.encoder.schema.features)
        return {column: self.meanings[name] for column, name in columns if name in names}

    @cached_property
    def usual_values(self) -> list[float | str | None]:
        """Each feature's usual value, as people may see it."""
        schema = self.encoder.schema
        shown: list[float | str | None] = []
        for name, usual in zip(schema.features, self.encoder.usual.tolist(), strict=True):
            if names_a_code(name) or names_a_card(name) or not math.isfinite(usual):
                shown.append(None)
            elif categories := schema.categories.get(name):
                is_seen = 0 <= usual < len(categories)
                shown.append(mask_card_numbers(categories[int(usual)]) if is_seen else None)
            else:
                shown.append(float(f"{usual:.6g}"))
        return shown

    @cached_property
    def identity(self) -> ModelIdentity:
        return ModelIdentity(self.name, self.hash, self.last_training_time)

    def _inputs(self, features: Floats) -> Floats:
        return self.scaler.apply(self.encoder.apply(features))

    @cached_property
    def _usual_inputs(self) -> Floats:
        return self._inputs(self.encoder.usual[None]).ravel()


def _allowing_overflow() -> np.errstate:
    """Scaling can push a huge value past float32. As infinity it still takes the right branch."""
    return np.errstate(over="ignore", invalid="ignore")


def require_finite(scores: Floats, row_numbers: Indices) -> None:
    """Compared with a threshold, a score that is no number would pass for a low one."""
    if len(unscored := row_numbers[~np.isfinite(scores)]):
        raise SetupError(f"The model's score for row {unscored[0]} is not finite.")
