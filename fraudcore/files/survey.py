"""Looks a whole table over, and chooses what to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

from fraudcore.contract.derived import OF_THE_TIME
from fraudcore.contract.messages import ID_FIELD, SYNTHETIC_FIELD
from fraudcore.contract.names import normalise
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import quotable
from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError
from fraudcore.files.cells import Cells, Request
from fraudcore.files.column_choice import ColumnChoice
from fraudcore.files.column_profile import ColumnProfile
from fraudcore.files.decimal_mark import weigh
from fraudcore.files.file import DataFile, matches
from fraudcore.files.formats.opening import each_part
from fraudcore.files.places import Use, find_id
from fraudcore.files.time_style import TimeColumn, settle_style

_KAGGLE_LABEL = "Class"
_KAGGLE_TIME = "Time"
_KAGGLE_AMOUNT = "Amount"


@dataclass(frozen=True)
class _Roles:
    """The columns that have a role, as the table spells them."""

    label: str | None
    time: list[str]
    amount: str | None
    id: str | None
    card: str | None
    merchant: str | None


def survey(file: DataFile, *, needs_label: bool = True, use: Use = Use.IN_TIME) -> ColumnChoice:
    landmarks = _landmarks(file)
    parts = each_part(file, landmarks)
    first = next(parts)
    roles = _find_roles(file, first, needs_label)
    wanted = _matching(first, file.features) if file.features else first.names
    ignored = _matching(first, file.ignore)
    declared = _matching(first, file.categories)
    columns = [ColumnProfile(name, is_declared_category=name in declared) for name in first.names]
    reasons = [_reason_by_name(file, name, roles, wanted, ignored) for name in first.names]

    candidates = {place: columns[place] for place, reason in enumerate(reasons) if reason is None}
    if not candidates:
        raise nothing_to_learn(file)
    _look_over(file, first, candidates)
    for later in parts:
        _refuse_more_columns(file, first, later)
        places = {_place_in(later, first, place): candidates[place] for place in candidates}
        _look_over(file, later, places)
    if not any(column.rows for column in columns):
        raise SetupError(f"{file} has a header but no rows.")
    for place, column in candidates.items():
        reasons[place] = _reason_by_content(file, column, roles)

    used = {column.name: column for column, why in zip(columns, reasons, strict=True) if not why}
    if not used:
        raise nothing_to_learn(file)
    features = [used[name] for name in dict.fromkeys(wanted) if name in used]
    time, time_style = _settle_time(file, roles, landmarks, use)
    currencies = {sign for column in features if column.is_numeric for sign in column.currencies}
    schema = Schema(
        features=tuple(column.name for column in features),
        time=time,
        amount=roles.amount,
        label=roles.label,
        id=roles.id,
        categories={column.name: column.categories for column in features if not column.is_numeric},
        optional=tuple(column.name for column in features if column.is_sometimes_empty),
        flags=tuple(column.name for column in features if column.is_flag),
        currencies=tuple(sorted(currencies)),
        time_style=time_style,
        fraud_value=file.fraud_value,
        card=roles.card,
        merchant=roles.merchant,
    )
    left_out = [(name, why) for name, why in zip(first.names, reasons, strict=True) if why]
    secrets = {
        column.name: secret
        for column in features
        if column.name not in (roles.amount, *roles.time) and (secret := column.secret_held())
    }
    return ColumnChoice(schema, left_out, secrets)


def time_style_of(file: DataFile, trained: Schema | None) -> TimeStyle:
    """Says how the table's times will be read, for training or else by a bundle's schema."""
    name = file.time or (trained and trained.time) or _KAGGLE_TIME
    column = TimeColumn(file, name, trained.features if trained else _landmarks(file))
    try:
        style = settle_style(column, trained.time_style if trained else None, is_needed=True)
    except SetupError:
        # Reading the table gives the same error, if it needs the times.
        style = None
    return style or TimeStyle()


def _landmarks(file: DataFile) -> list[str]:
    names = [file.label or _KAGGLE_LABEL, file.amount or _KAGGLE_AMOUNT, file.id or ""]
    names += (file.time or _KAGGLE_TIME).split(",")
    return [*filter(None, names), *file.features]


def _find_roles(file: DataFile, cells: Cells, needs_label: bool) -> _Roles:
    def find(role: str, given: str | None, usual: str | None = None) -> str | None:
        place = cells.find_role(role, given, usual)
        return None if place is None else cells.names[place]

    needs_label = needs_label and not file.labels
    label = find("label", file.label or (_KAGGLE_LABEL if needs_label else None), _KAGGLE_LABEL)
    id_place = find_id(cells, file, usual=None)
    has_usual_time = cells.has(_KAGGLE_TIME) and not matches(_KAGGLE_TIME, file.ignore)
    time = file.time or (_KAGGLE_TIME if has_usual_time else None)
    roles = _Roles(
        label=label,
        time=[cells.names[place] for place in cells.find_time(time)] if time else [],
        amount=find("amount", file.amount, _KAGGLE_AMOUNT),
        id=None if id_place is None else cells.names[id_place],
        card=find("card", file.card),
        merchant=find("merchant", file.merchant),
    )
    named = [roles.label, *roles.time, roles.amount, roles.id, roles.card, roles.merchant]
    for role, name in (("card", roles.card), ("merchant", roles.merchant)):
        if name and named.count(name) > 1:
            raise SetupError(f"--{role} names {name}, which has another role too.")
    return roles


def _matching(cells: Cells, patterns: Sequence[str]) -> list[str]:
    names = []
    for pattern in patterns:
        found = [name for name in cells.names if matches(name, [pattern])]
        # The hour and the weekday may be named as if they were columns.
        if found or normalise(pattern) not in OF_THE_TIME:
            names += found or [cells.names[cells.find(pattern)]]
    return names


def _reason_by_name(
    file: DataFile, name: str, roles: _Roles, wanted: list[str], ignored: list[str]
) -> str | None:
    if name == roles.label:
        return "the label"
    if name == roles.id:
        return "the id"
    if name == roles.card:
        return "the card"
    if name == roles.merchant and not file.names_feature(name):
        return "the merchant"
    if name in roles.time and not file.names_feature(name):
        return "the time"
    if name in ignored or name not in wanted:
        return "as asked"
    if normalise(name) in (ID_FIELD, SYNTHETIC_FIELD):
        return "a name that messages reserve"
    return None


def _reason_by_content(file: DataFile, column: ColumnProfile, roles: _Roles) -> str | None:
    if column.name in roles.time and not column.is_numeric:
        return "the time"
    if column.is_always_empty:
        return "always empty"
    is_amount = column.name == roles.amount and column.is_numeric
    return None if is_amount or file.names_feature(column.name) else column.objection()


def _look_over(file: DataFile, cells: Cells, columns: dict[int, ColumnProfile]) -> None:
    """`columns` has a profile for each place that is to be looked at."""
    mark = file.decimal
    request = Request(values=set(columns), numbers=set(columns))
    for chunk in cells.chunks(request):
        for place, column in columns.items():
            column.add(chunk.columns[place])
        plain_numbers = {place for place, column in columns.items() if not column.needs_text}
        mark = mark or weigh(chunk.columns[place] for place in plain_numbers).mark
        request.values = columns.keys() - plain_numbers
        request.mark = mark or "."


def _place_in(later: Cells, first: Cells, place: int) -> int:
    name = first.names[place]
    if later.names[place : place + 1] == [name]:
        return place
    return later.find(name, f", which {first.path} has")


def _refuse_more_columns(file: DataFile, first: Cells, later: Cells) -> None:
    for name in later.names:
        is_wanted = not file.features and not matches(name, file.ignore)
        if name and is_wanted and not first.has(name):
            raise SetupError(
                f"{later.path} has a column {quotable(name)}, which {first.path} lacks: "
                "name the columns to use with --features."
            )


def _settle_time(
    file: DataFile, roles: _Roles, landmarks: list[str], use: Use
) -> tuple[str | None, TimeStyle]:
    """A time that is not needed, and cannot be read, is done without."""
    if not roles.time:
        return None, TimeStyle()
    column = TimeColumn(file, ",".join(roles.time), landmarks)
    if column.first is None and use is not Use.IN_TIME:
        return None, TimeStyle()
    style = settle_style(column, trained=None, is_needed=use is Use.IN_TIME)
    return (column.name, style) if style else (None, TimeStyle())


def nothing_to_learn(file: DataFile) -> SetupError:
    return SetupError(f"{file} has no column to learn from: name some with --features.")
