"""Everything that decides what `train` learns from a table."""

from collections.abc import Collection
from dataclasses import dataclass, field

from fraudcore.errors import SetupError
from model_training.kinds.fitted import Params
from model_training.kinds.registry import KINDS
from model_training.kinds.samplers import SAMPLERS
from model_training.scalers import SCALERS
from model_training.splitting import Split
from model_training.thresholds import ThresholdRule


@dataclass(frozen=True)
class Recipe:
    kind: str
    split: Split = field(default_factory=Split)
    sampler: str | None = None
    """None means the kind's default."""
    scaler: str = "standard"
    scaled: tuple[str, ...] | None = None
    """These columns are scaled. None means the kind's default."""
    params: Params = field(default_factory=dict)
    rule: ThresholdRule = field(default_factory=ThresholdRule)
    folds: int | None = None
    """1 sets a quarter of the training rows aside for the threshold, and never fits to them."""

    def __post_init__(self) -> None:
        _check_choice("--model", self.kind, KINDS)
        _check_choice("--scaler", self.scaler, SCALERS)
        _check_choice("--sampler", self.used_sampler, SAMPLERS)

    @property
    def used_sampler(self) -> str:
        return self.sampler or KINDS[self.kind].sampler

    @property
    def used_folds(self) -> int:
        return self.folds or KINDS[self.kind].folds

    @property
    def used_params(self) -> Params:
        return KINDS[self.kind].params | self.params

    @property
    def keeps_training_rows(self) -> bool:
        return self.kind == "knn" or self.used_params.get("kernel", "linear") != "linear"


def _check_choice(option: str, value: str, known: Collection[str]) -> None:
    if value not in known:
        raise SetupError(f"{option} {value} is unknown. Choose from: {', '.join(known)}.")
