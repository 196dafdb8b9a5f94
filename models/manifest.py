"""A bundle's manifest.json, which is read and written only here.

The classes mirror the JSON, field for field and in its order.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from fraudcore.contract.derived import Derived

FORMAT_VERSION = 2
"""Format 2 adds derived features, and `inputs`."""


class NewerFormatError(Exception):
    """A later version of fraudstream wrote the manifest."""


@dataclass(frozen=True)
class Periods:
    """The dates that the user gave, in seconds. Each `from` is inside, and each `until` is not."""

    train_from: float | None = None
    train_until: float | None = None
    test_from: float | None = None
    test_until: float | None = None


@dataclass(frozen=True)
class SplitSettings:
    method: str
    test_size: float
    seed: int
    periods: Periods | None = None


@dataclass(frozen=True)
class RecipeSettings:
    split: SplitSettings
    sampler: str
    params: dict[str, Any]
    note: str | None


@dataclass(frozen=True)
class ThresholdChoice:
    """What one threshold would catch, and how many alerts that would take."""

    threshold: float
    alerts_per_100k: float
    precision: float
    recall: float
    value_share: float
    """The share of all fraud value that it catches."""
    alerts_per_day: float | None = None
    alerts_per_day_range: tuple[float, float] | None = None
    precision_range: tuple[float, float] | None = None
    recall_range: tuple[float, float] | None = None


@dataclass(frozen=True)
class Threshold:
    value: float
    rule: str
    """Why this value was chosen, in words for the card."""
    choices: tuple[ThresholdChoice, ...]
    scored_on: str | None = None
    """The rows that `choices` were measured on. A threshold that the user gave has neither."""
    chosen_until: float | None = None
    """An import's may have been chosen on rows up to this time, which is after its training."""


@dataclass(frozen=True)
class TrainingData:
    sha256: str
    """The checksum of the data file."""
    training_rows: int
    training_frauds: int | None
    """It is None if a model was imported with a file that has no labels."""
    last_training_time: float
    first_training_time: float | None = None


@dataclass(frozen=True)
class Evaluation:
    """How a model did on test rows."""

    auprc: float
    roc_auc: float
    tp: int
    fp: int
    fn: int
    tn: int
    precision: float
    recall: float
    f1: float
    value_caught: float
    value_missed: float

    def __str__(self) -> str:
        return (
            f"AUPRC {self.auprc:.3f}, precision {self.precision:.2f}, recall {self.recall:.2f}: "
            f"{self.tp} frauds caught, {self.fn} missed, {self.fp} false alerts"
        )


@dataclass(frozen=True)
class Columns:
    """The name of the column that has each role."""

    time: str | None
    amount: str | None
    label: str | None
    id: str | None = None
    time_format: str | None = None
    time_unit: str | None = None
    date_order: str | None = None
    fraud_value: str | None = None
    currencies: tuple[str, ...] = ()
    """These five say how the training file wrote its times, its labels and its amounts."""
    card: str | None = None
    merchant: str | None = None


@dataclass(frozen=True, kw_only=True)
class Feature:
    name: str
    usual: float
    """The training rows' median, or the code of their commonest category."""
    type: Literal["number", "category"]
    categories: tuple[str, ...] | None = None
    optional: bool = False
    flag: bool = False
    """Whether it is a number that was only ever 0 or 1."""
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    """The share of the training rows in the bin that ends at each edge, and beyond the last."""

    def __post_init__(self) -> None:
        if (self.type == "category") != (self.categories is not None):
            raise ValueError("its type and its categories disagree")
        if list(self.edges) != sorted(self.edges):
            raise ValueError("its edges are out of order")
        if len(self.shares) != len(self.edges) + 1:
            raise ValueError("it needs one share for each bin")


@dataclass(frozen=True)
class History:
    derived: tuple[Derived, ...]
    """Those that are not hidden are also the last of the manifest's features."""
    optional_keys: tuple[str, ...]
    label_delay_s: float | None


@dataclass(frozen=True)
class Input:
    """How an imported model makes one input of a feature. None stands for an empty input."""

    feature: str
    table: tuple[float | None, ...] | None
    """The input for an unseen category, and then for each listed one. With only one entry, it is
    that for any value. With no table, the input is the feature's own number."""
    when_empty: float | None


@dataclass(frozen=True)
class Scaling:
    kind: str
    center: tuple[float, ...]
    scale: tuple[float, ...]

    def __post_init__(self) -> None:
        if 0 in self.scale:
            raise ValueError("a scale is 0")


@with_config(ConfigDict(strict=True, allow_inf_nan=False))
@dataclass(frozen=True)
class Manifest:
    name: str
    kind: str
    recipe: RecipeSettings | None
    """An imported model has none."""
    threshold: Threshold
    data: TrainingData
    test: Evaluation | None
    """An imported model has none, since only its owner knows which rows it has not seen."""
    engine: str
    holds_training_rows: bool
    columns: Columns
    features: tuple[Feature, ...]
    scaler: Scaling
    history: History | None = None
    inputs: tuple[Input, ...] | None = None
    """Without them, the inputs are laid out as in training."""
    files: dict[str, str] = field(default_factory=dict)
    """The checksum of each file of arrays. It is filled in when the bundle is saved."""

    def __post_init__(self) -> None:
        if not self.features:
            raise ValueError("it has no features")
        if self.history:
            self._check_history(self.history)
        categories = {feature.name: feature.categories or () for feature in self.features}
        for one in self.inputs or ():
            if one.feature not in categories:
                raise ValueError(f"an input reads {one.feature}, which is no feature")
            if one.table is not None and len(one.table) not in (
                1,
                len(categories[one.feature]) + 1,
            ):
                raise ValueError(f"an input's table does not fit the categories of {one.feature}")

    def _check_history(self, history: History) -> None:
        shown = [one.name for one in history.derived if not one.hidden]
        names = [feature.name for feature in self.features]
        first_derived = len(names) - len(shown)
        if names[first_derived:] != shown or not self.columns.time:
            raise ValueError("its derived features do not match its features")
        known = {*names[:first_derived], self.columns.amount}
        for one in history.derived:
            if not known.issuperset(one.ratio or ()):
                raise ValueError(f"{one.name} divides something that is unknown")
            if one.is_of_the_card and not self.columns.card:
                raise ValueError(f"{one.name} needs a card")
            if one.frauds_by and history.label_delay_s is None:
                raise ValueError(f"{one.name} needs a label delay")
            known.add(one.name)


@dataclass(frozen=True)
class StoredManifest:
    """A manifest as it was found in a bundle."""

    manifest: Manifest
    sha256: str
    """It covers the arrays too, through their checksums, so it identifies the whole bundle."""
    json: str
    """The file on one line, with exactly the keys that it has."""


_MANIFEST_READER = TypeAdapter(Manifest)


def parse_manifest(content: bytes) -> StoredManifest:
    """Raises NewerFormatError, or a ValueError that says in one line what is wrong."""
    try:
        document = json.loads(content)
        sha256 = _check_version_and_checksum(document)
        text = json.dumps(document)
        manifest = _MANIFEST_READER.validate_json(text)
    except RecursionError:
        raise ValueError("it is nested past the recursion limit") from None
    except ValidationError as error:
        first_fault = error.errors()[0]
        place = ".".join(str(key) for key in first_fault["loc"])
        message = first_fault["msg"]
        raise ValueError(f"{place}: {message}" if place else message) from None
    return StoredManifest(manifest, sha256, text)


def format_manifest(manifest: Manifest) -> str:
    document = {"format_version": FORMAT_VERSION, **asdict(manifest)}
    document["sha256"] = _checksum(document)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _check_version_and_checksum(document: Any) -> str:
    """Returns the checksum. The version comes first, as a later format may differ in any way."""
    if not isinstance(document, dict) or not isinstance(document.get("format_version"), int):
        raise ValueError("it has no format_version")
    if document["format_version"] > FORMAT_VERSION:
        raise NewerFormatError
    sha256 = _checksum(document)
    if document.get("sha256") != sha256:
        raise ValueError("it does not match its checksum")
    return sha256


def _checksum(document: dict[str, Any]) -> str:
    covered = {key: value for key, value in document.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()
