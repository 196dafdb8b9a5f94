"""Lengths of time as people type them."""

import re

DAY_S = 86_400
UNITS_S = {"seconds": 1, "minutes": 60, "hours": 3600, "days": DAY_S, "weeks": 604_800}

_BY_SPELLING = {
    spelling: unit_s for name, unit_s in UNITS_S.items() for spelling in (name, name[:-1], name[0])
} | {"min": UNITS_S["minutes"]}


def read_duration(text: str) -> float | None:
    """Returns the seconds of 90s, 15m, 1.5h or 7 days, and None for anything else but 0."""
    if text.strip() == "0":
        return 0.0
    # A capital M may mean months.
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?!M$)([A-Za-z]+)", text.strip(), re.ASCII)
    if found and (unit_s := _BY_SPELLING.get(found[2].lower())):
        return float(found[1]) * unit_s
    return None


def spell_span(span_s: float) -> str:
    """Writes it as it could be typed, in the largest unit up to days that it fills."""
    count, unit = _in_largest_unit(span_s)
    return count + unit[0]


def spell_span_in_words(span_s: float) -> str:
    count, unit = _in_largest_unit(span_s)
    return f"{count} {unit.removesuffix('s') if count == '1' else unit}"


def _in_largest_unit(span_s: float) -> tuple[str, str]:
    for name in ("days", "hours", "minutes"):
        if span_s >= UNITS_S[name]:
            return f"{span_s / UNITS_S[name]:.4g}", name
    return f"{span_s:g}", "seconds"
