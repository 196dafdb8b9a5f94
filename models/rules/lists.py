"""Lists of values, such as blocked merchants. Neither a list nor its errors hold a value."""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from fraudcore.contract.arrays import Flags, Words
from fraudcore.contract.keys import fault_of_key, first_rounded_key, read_key
from fraudcore.contract.rule_values import BLANK, UNREADABLE, hash_all, read_texts
from fraudcore.errors import SetupError

LARGEST_LIST_BYTES = 100_000_000
MOST_LINES = 2_000_000
_SLOTS_PER_VALUE = 8
_LINES_AT_ONCE = 2000
_LINES_INSPECTED = 1000
# A name such as `Smith, Jones` has a space after its comma.
_SEVERAL_CELLS = re.compile(r'("[^"]*"|[^"]*)(\t|[,;|](?! )).*')
# Pasted text brings marks of direction and of no width, and joined files their byte-order marks.
_UNSEEN = "\n\ufeff\u200b\u200e\u200f\u202a\u202c"
_SPOILED_VALUES = {
    r"[^\t]*\t.*": "has several columns",
    r'"?\d{13,19}"?(\s*[#(,;]|\s+[^\W\d]).*': "has something beside a card's number",
    r'"?\d{1,3}([,.]\d{3}){4,}"?': "is a long number with thousands marks",
    r'"?[\d -]*[*xX\u2022][*xX\u2022 -]{3,}\d{4}"?': "is a masked card number",
    r'"?=".*': "is a spreadsheet's formula",
    r"\{\\rtf.*": "is rich text",
}


class ValueList:
    def __init__(self, codes: Words) -> None:
        self.codes = codes[codes != BLANK]
        self.codes.sort()
        # Searching a long list is slow, so a table of the codes' last bits rules most values out.
        slots = 1 << (_SLOTS_PER_VALUE * len(codes) + 1000).bit_length()
        self._last_bits = slots - 1
        self._is_taken = np.zeros(slots, bool)
        self._is_taken[self._slots_of(self.codes)] = True

    def has(self, codes: Words) -> Flags:
        is_listed: Flags = self._is_taken.take(self._slots_of(codes))
        [rows] = is_listed.nonzero()
        if len(rows):
            nearest = self.codes.take(self.codes.searchsorted(codes[rows]), mode="clip")
            is_listed[rows] = nearest == codes[rows]
        return is_listed

    def _slots_of(self, codes: Words) -> np.ndarray:
        return codes.view(np.int64) & self._last_bits


@dataclass(frozen=True)
class ListFile:
    values: ValueList
    size: int
    digest: bytes
    line_hashes: Words
    line_codes: Words
    """The lines as they are written, in the order of their hashes, and the code of each."""

    def codes_of(self, lines: list[str], hashes: Words) -> Words:
        """Spelling a value takes far longer than looking it up, so only new lines are spelled."""
        places = self.line_hashes.searchsorted(hashes)
        codes = self.line_codes.take(places, mode="clip")
        new = np.flatnonzero(self.line_hashes.take(places, mode="clip") != hashes).tolist()
        codes[new] = _spell([lines[place] for place in new])
        return codes

    def is_start_of(self, content: bytes) -> bool:
        """Whether `content` is this file with any number of whole lines added."""
        start = memoryview(content)[: self.size]
        at_the_join = content[self.size - 1 : self.size + 1]
        ends_a_line = self.size in (0, len(content)) or b"\n" in at_the_join
        return ends_a_line and hashlib.sha256(start).digest() == self.digest


def read_list(path: Path, content: bytes, earlier: ListFile | None = None) -> ListFile:
    """Only what has changed since the `earlier` reading takes time."""
    if earlier and len(earlier.values.codes) > 1 and not content:
        raise SetupError(
            f"{path} has become empty, as after a failed export. If that is meant, give it one "
            "blank line."
        )
    hashes = [np.zeros(0, np.uint64)]
    codes = hashes.copy()
    start = 0
    if earlier and earlier.is_start_of(content):
        if earlier.size == len(content):
            return earlier
        hashes, codes, start = [earlier.line_hashes], [earlier.line_codes], earlier.size
    if b"\0" in content:
        raise SetupError(f"{path} is not yet whole, or is not UTF-8 text. Save it as UTF-8.")
    _refuse_spreadsheet_faults(path, content[:100_000].decode("utf-8-sig", "ignore"))

    lines_before = content.count(b"\n", 0, start)
    for lines in _in_parts(path, content[start:]):
        hashes.append(hash_all(lines))
        codes.append(
            earlier.codes_of(lines, hashes[-1]) if earlier and earlier.size else _spell(lines)
        )
        _require_sound(path, lines, codes[-1], lines_before)
        lines_before += len(lines)
    return _list_file(content, np.concatenate(hashes), np.concatenate(codes))


def _list_file(content: bytes, hashes: Words, codes: Words) -> ListFile:
    order = hashes.argsort()
    digest = hashlib.sha256(content).digest()
    return ListFile(ValueList(codes), len(content), digest, hashes[order], codes[order])


def _in_parts(path: Path, content: bytes) -> Iterator[list[str]]:
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    try:
        while lines := list(islice(text, _LINES_AT_ONCE)):
            yield lines
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _spell(lines: list[str]) -> Words:
    return read_texts([line.strip(_UNSEEN) for line in lines], remember=False)


def _require_sound(path: Path, lines: list[str], codes: Words, lines_before: int) -> None:
    for place in np.flatnonzero(codes == UNREADABLE).tolist():
        complaint = fault_of_key(lines[place].strip(_UNSEEN)).complaint
        raise SetupError(f"{path}, line {lines_before + place + 1}: it {complaint}.")
    if lines_before + len(lines) > MOST_LINES:
        raise SetupError(f"{path} has over {MOST_LINES:,} lines, the limit.")


def _refuse_spreadsheet_faults(path: Path, start: str) -> None:
    """Such values would be read without fault, and then match nothing."""
    first_lines = [line.strip() for line in start.splitlines()[:_LINES_INSPECTED]]
    lines = list(filter(None, first_lines))
    if lines and all(map(_SEVERAL_CELLS.fullmatch, lines)):
        raise SetupError(
            f"{path} seems to have several columns. A list has one value a line: if the separator "
            "is part of the value, put the value in double quotes."
        )
    for pattern, complaint in _SPOILED_VALUES.items():
        if spoiled := next(filter(re.compile(pattern).fullmatch, lines), None):
            raise SetupError(
                f"{path}, line {first_lines.index(spoiled) + 1}: it {complaint}, and would match "
                "nothing. A list has one plain value a line."
            )
    if found := first_rounded_key([read_key(line) or "" for line in lines]):
        _, fault = found
        raise SetupError(f"{path}: a value {fault.complaint}.")
