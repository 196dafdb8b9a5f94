"""Where a schema's columns are in one file. The user's flags may give them other names there."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any

from fraudcore.contract.messages import ID_FIELD
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells
from fraudcore.files.file import DataFile, matches


class Use(Enum):
    """What the rows are read for. A table need not have what goes unused."""

    SCORES = auto()
    """Only the id is read, and what the features are made from."""
    IN_ANY_ORDER = auto()
    """Every column with a role is read if it is there. A time that is none is passed over."""
    IN_TIME = auto()
    """Every row also needs a time, unless the schema has none."""


@dataclass(frozen=True)
class Places:
    path: Path
    features: dict[str, int]
    carried: list[int]
    keys: dict[str, int]
    for_rules: dict[str, int | None]
    time: list[int]
    amount: int | None
    label: int | None
    id: int | None
    numbers: set[int]
    """The columns that have to hold numbers."""
    texts: set[int]
    """The columns whose cells are needed as they are written."""


def find_places(
    cells: Cells,
    file: DataFile,
    schema: Schema,
    carry: Sequence[str],
    use: Use,
    earlier: Places | None,
) -> Places:
    """`earlier` is for the file before this one, which has to have the same roles."""
    amount = cells.find_role("amount", file.amount, schema.amount)
    label = None if file.labels else cells.find_role("label", file.label, schema.label)
    id_ = find_id(cells, file, schema.id)
    time = _find_time(cells, file, schema, use)

    renamed = {schema.amount: amount, schema.time: time[0] if len(time) == 1 else None}
    hints = {schema.amount: "; see --amount", schema.time: "; see --time"}

    def find(name: str) -> int:
        place = renamed.get(name)
        return cells.find(name, hints.get(name, "")) if place is None else place

    features = {name: find(name) for name in schema.features}
    _refuse_shared_columns(cells, features)
    carried = [find(name) for name in carry]
    keys = _find_keys(cells, file, schema)
    if schema.needed_amount and amount is None:
        amount = find(schema.needed_amount)
    with_roles = renamed | keys | {schema.id: id_}
    for_rules = {name: _find_if_there(cells, name, with_roles) for name in file.for_rules.names}
    if use is Use.SCORES:
        time = time if schema.derived else []
        amount = amount if schema.needed_amount else None
        label = label if schema.frauds_by else None
    numbers = [amount, *(features[name] for name in schema.numeric)]
    texts = [label, id_, *carried, *keys.values(), *map(features.get, schema.categories)]
    # A rule's column has no say in the decimal mark, or adding a rule could change a score.
    texts += for_rules.values()
    places = Places(
        path=cells.path,
        features=features,
        carried=carried,
        keys=keys,
        for_rules=for_rules,
        time=time,
        amount=amount,
        label=label,
        id=id_,
        numbers={place for place in numbers if place is not None},
        texts={place for place in texts if place is not None},
    )
    if earlier:
        _refuse_other_roles(earlier, places)
    return places


def find_id(cells: Cells, file: DataFile, usual: str | None) -> int | None:
    """Labels that come apart from the table find their rows by id, so it then has to have one."""
    place = cells.find_role("id", file.id, usual)
    if place is None and file.labels:
        name = "transaction_id" if cells.has("transaction_id") else ID_FIELD
        return cells.find(name, ", by which --labels finds its rows; see --id")
    return place


def needs_times(schema: Schema, use: Use) -> bool:
    return use is Use.IN_TIME or bool(schema.derived)


def _find_if_there(cells: Cells, name: str, with_roles: dict[Any, int | None]) -> int | None:
    if (place := with_roles.get(name)) is not None:
        return place
    return cells.find(name) if cells.has(name) else None


def _find_keys(cells: Cells, file: DataFile, schema: Schema) -> dict[str, int]:
    given = {schema.card: file.card, schema.merchant: file.merchant}
    hints = {schema.card: "; see --card", schema.merchant: "; see --merchant"}
    return {
        name: cells.find(given.get(name) or name, hints.get(name, ", which history compares"))
        for name in schema.keys
    }


def _find_time(cells: Cells, file: DataFile, schema: Schema, use: Use) -> list[int]:
    if file.time:
        return cells.find_time(file.time)
    is_needed = needs_times(schema, use)
    if schema.time is None or (use is Use.SCORES and not is_needed):
        return []
    if matches(schema.time, file.ignore):
        if is_needed:
            raise SetupError(f"This needs the time, {schema.time}, which --ignore leaves out.")
        return []
    return cells.find_time(schema.time) if cells.has_time(schema.time) or is_needed else []


def _refuse_shared_columns(cells: Cells, features: dict[str, int]) -> None:
    """A model that has both a_b and ab must not read the one for the other."""
    names_by_place: dict[int, str] = {}
    for name, place in features.items():
        if other := names_by_place.get(place):
            raise SetupError(f"{cells.path} has one column for both {other} and {name}.")
        names_by_place[place] = name


def _refuse_other_roles(earlier: Places, later: Places) -> None:
    for role in ("label", "id", "amount"):
        if (getattr(earlier, role) is None) != (getattr(later, role) is None):
            raise SetupError(f"Only one of {earlier.path} and {later.path} has the {role} column.")
