"""A bundle's manifest.json, which is read and written only here.

The classes mirror the JSON, field for field and in its order.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

FORMAT_VERSION = 1


class NewerFormatError(Exception):
    """A later version of fraudstream wrote the manifest."""


@dataclass(frozen=True)
class SplitSettings:
    method: str
    test_size: float
    seed: int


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


@dataclass(frozen=True)
class Threshold:
    value: float
    rule: str
    """Why this value was chosen, in words for the card."""
    choices: tuple[ThresholdChoice, ...]
    scored_on: str | None = None
    """The rows that `choices` were measured on. A threshold that the user gave has neither."""


@dataclass(frozen=True)
class TrainingData:
    sha256: str
    """The checksum of the data file."""
    training_rows: int
    training_frauds: int | None
    """It is None if a model was imported with a file that has no labels."""
    last_training_time: float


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


@dataclass(frozen=True)
class Columns:
    """The name of the column that has each role."""

    time: str | None
    amount: str | None
    label: str | None
    id: str | None = None


@dataclass(frozen=True, kw_only=True)
class Feature:
    name: str
    precision: str
    """The type of float in which the engine reads it."""
    usual: float
    """The training rows' median, or the code of their commonest category."""
    type: Literal["number", "category"]
    categories: tuple[str, ...] | None = None
    optional: bool = False
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    """The share of the training rows in the bin that ends at each edge, and beyond the last."""


@dataclass(frozen=True)
class Scaling:
    kind: str
    center: tuple[float, ...]
    scale: tuple[float, ...]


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
    files: dict[str, str] = field(default_factory=dict)
    """The checksum of each file of arrays. It is filled in when the bundle is saved."""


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
    document = json.loads(content)
    if document["format_version"] > FORMAT_VERSION:
        raise NewerFormatError
    sha256 = _checksum(document)
    if document["sha256"] != sha256:
        raise ValueError("manifest.json does not match its checksum")
    text = json.dumps(document)
    return StoredManifest(_MANIFEST_READER.validate_json(text, strict=True), sha256, text)


def format_manifest(manifest: Manifest) -> str:
    document = {"format_version": FORMAT_VERSION, **asdict(manifest)}
    # The format leaves these keys out where they do not apply, and a bundle's hash depends on it.
    if manifest.threshold.scored_on is None:
        del document["threshold"]["scored_on"]
    for feature in document["features"]:
        if feature["categories"] is None:
            del feature["categories"]
        if not feature["optional"]:
            del feature["optional"]
    document["sha256"] = _checksum(document)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _checksum(document: dict[str, Any]) -> str:
    covered = {key: value for key, value in document.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()
