"""When a record has its fields under other paths, this says what feed file would read them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.names import loosen
from fraudcore.contract.paths import flatten
from fraudcore.contract.schema import Schema
from fraudcore.contract.sensitive import hide_long_numbers
from fraudcore.contract.values import is_short_text

_MOST_PATHS = 5000
_LONGEST_ADVICE = 4000


def find_elsewhere(document: Any, absent: Sequence[str], schema: Schema) -> dict[str, str]:
    """Returns a path for each absent feature that has one likely path, and for the roles too."""
    paths = tuple(flatten(document))
    if not absent or len(paths) > _MOST_PATHS:
        return {}
    roles = [name for name in (schema.time, schema.amount, schema.id or "id") if name]
    found = _by_name(paths, (*absent, *roles))
    if not found.keys() & set(absent):
        return _by_order(paths, schema) if len(absent) == len(schema.features) else {}
    return {name: path for name, path in found.items() if name in absent or "." in path}


def advise(feed: FeedFile, paths: dict[str, str], *, could_be_omitted: bool) -> str:
    """Returns sentences to add to a dead letter's cause."""
    if paths:
        table = ", ".join(feed.with_paths(paths).field_lines())
        if len(table) > _LONGEST_ADVICE:
            return " The fields are under other paths: `fraudstream check` prints a --feed file."
        return f" If these are the right paths, this --feed file reads it: fields = {{ {table} }}"
    if could_be_omitted:
        return " If this feed leaves empty fields out, say omits_nulls = true in its --feed file."
    return ""


@lru_cache(maxsize=8)
def _by_name(paths: tuple[str, ...], names: tuple[str, ...]) -> dict[str, str]:
    """A name matches the end of a path, so `card_id` finds `payment.card.id`."""
    paths_by_ending = defaultdict(list)
    for path in filter(_is_safe_to_print, paths):
        keys = path.split(".")
        for first in range(len(keys)):
            paths_by_ending[loosen("_".join(keys[first:]))].append(path)
    found = {}
    for name in names:
        candidates = paths_by_ending.get(loosen(name.replace(".", "_")), [])
        if len(candidates) == 1:
            found[name] = candidates[0]
    return found


def _by_order(paths: tuple[str, ...], schema: Schema) -> dict[str, str]:
    """An array of the right length is taken for the features, perhaps with the time in front."""
    arrays = defaultdict(list)
    for path in filter(_is_safe_to_print, paths):
        parent, _, key = path.rpartition(".")
        if key.isdigit():
            arrays[parent].append(path)
    orders = [schema.features]
    if schema.time and schema.time not in schema.features:
        orders.append((schema.time, *schema.features))
    for array in arrays.values():
        for names in orders:
            if len(array) == len(names):
                return dict(zip(names, array, strict=True))
    return {}


def _is_safe_to_print(path: str) -> bool:
    """A key may be a card number, and the advice reaches logs."""
    return is_short_text(path) and hide_long_numbers(path) == path
