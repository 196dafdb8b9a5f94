"""What goes into a model kind's fit function, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from fraudcore.contract.arrays import Flags, Floats
from models.engines.base import Arrays

Params = dict[str, Any]


@dataclass(frozen=True)
class TrainingSet:
    """Scaled training rows that have not been resampled, so a kind can set some aside first."""

    x: Floats
    y: Flags
    sampler: str
    seed: int


@dataclass(frozen=True)
class Exported:
    """A model as a bundle stores it."""

    engine: str
    arrays: Arrays


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[Floats], Floats]
    """The training library's own scores: the reference that the engine is held to."""
    exported: Exported
    insights: dict[str, Any] = field(default_factory=dict)
    """Reports show these: `importances`, `coefficients`, a `learning_curve` or a `note`."""
