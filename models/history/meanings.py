"""Says in plain words what a derived feature measures."""

from fraudcore.contract.derived import Derived
from fraudcore.contract.durations import UNITS_S, spell_span_in_words
from fraudcore.contract.schema import Schema

_OF_THE_TIME = {"hour": "hour of the day, in UTC", "weekday": "day of the week, with Monday as 0"}
_OF_THE_CARD = {
    "count": "the card's payments",
    "sum": "the card's total",
    "mean": "the card's mean amount",
    "maximum": "the card's largest amount",
    "median": "the card's median amount",
    "spread": "the spread of the card's amounts",
    "last amount": "the card's last amount",
    "since last": "{unit} since the card's last payment",
    "since first": "{unit} since the card's first payment",
    "distinct": "different values of {field} on the card",
    "same": "the card's payments with this {field}",
}
_OF_KNOWN_FRAUDS = {
    "count": "frauds reported for this {field}",
    "sum": "the total of this {field}'s frauds",
    "mean": "the mean amount of this {field}'s frauds",
    "maximum": "the largest of this {field}'s frauds",
    "median": "the median amount of this {field}'s frauds",
    "spread": "the spread of the amounts of this {field}'s frauds",
    "last amount": "the amount of this {field}'s last fraud",
    "since last": "{unit} since this {field}'s last fraud",
    "since first": "{unit} since this {field}'s first fraud",
}
_UNIT_NAMES = {float(unit_s): name for name, unit_s in UNITS_S.items()}


def meanings(schema: Schema) -> dict[str, str]:
    """Returns a phrase for the name of each derived feature."""
    phrases: dict[str, str] = {}
    for one in schema.derived:
        if one.ratio:
            above, below = (phrases.get(name) or _of_a_field(name, schema) for name in one.ratio)
            phrases[one.name] = f"{above}, as a multiple of {below}"
        elif one.window_s:
            phrases[one.name] = f"{_measured(one, schema)} in {spell_span_in_words(one.window_s)}"
        else:
            phrases[one.name] = _OF_THE_TIME[one.measure]
    return phrases


def _measured(one: Derived, schema: Schema) -> str:
    pattern = (_OF_KNOWN_FRAUDS if one.frauds_by else _OF_THE_CARD)[one.measure]
    field = one.frauds_by or one.field
    roles = {schema.card: "card", schema.merchant: "merchant"}
    return pattern.format(field=roles.get(field, field), unit=_UNIT_NAMES.get(one.unit_s, "time"))


def _of_a_field(name: str, schema: Schema) -> str:
    return "the amount" if name == schema.amount else name
