"""A nested value is named by its path, with dots between keys and array places: `items.0.sku`."""

from collections.abc import Iterable
from typing import Any

_NESTED = frozenset((dict, list))
_LONGEST_OPENED_PATH = 200


def children(value: Any) -> Iterable[tuple[Any, Any]]:
    """An object's keys, or an array's places, each with what it holds."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list):
        return enumerate(value)
    return ()


def flatten(document: Any, prefix: str = "") -> dict[str, Any]:
    """Every innermost value, by its path."""
    if (
        not prefix
        and isinstance(document, dict)
        and _NESTED.isdisjoint(map(type, document.values()))
    ):
        return document
    flat = {}
    for key, value in children(document):
        path = f"{prefix}{key}"
        # Each path repeats its parent's, so long ones could take far more memory than the document.
        if type(value) in _NESTED and value and len(path) < _LONGEST_OPENED_PATH:
            flat.update(flatten(value, path + "."))
        else:
            flat[path] = value
    return flat
