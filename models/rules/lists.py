"""Lists of values, such as blocked merchants. Neither a list nor its errors hold a value."""

import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fraudcore.contract.arrays import Flags, Words
from fraudcore.contract.keys import fault_of_key, first_rounded_key, read_key
from fraudcore.contract.rule_values import UNREADABLE, read_texts
from fraudcore.errors import SetupError

LARGEST_LIST_BYTES = 200_000_000
_SLOTS_PER_VALUE = 8
_LINES_AT_ONCE = 500
_LINES_INSPECTED = 1000
# A name such as `Smith, Jones` has a space after its comma.
_SEVERAL_CELLS = re.compile(r'("[^"]*"|[^"]*)(\t|[,;|](?! )).*')


class ValueList:
    def __init__(self, codes: Words) -> None:
        self.codes = np.sort(codes)
        # Searching a long list is slow, so a table of the codes' last bits rules most values out.
        slots = 1 << (_SLOTS_PER_VALUE * len(codes) + 1000).bit_length()
        self._last_bits = slots - 1
        self._is_taken = np.zeros(slots, bool)
        self._is_taken[self._slots_of(codes)] = True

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

    def is_start_of(self, content: bytes) -> bool:
        """Whether `content` is this file with any number of whole lines added."""
        start = memoryview(content)[: self.size]
        ends_a_line = len(content) == self.size or b"\n" in content[self.size - 1 : self.size + 1]
        return ends_a_line and hashlib.sha256(start).digest() == self.digest


def read_bytes(path: Path, largest_bytes: int) -> bytes:
    """A pipe or a device is refused, since reading one may never end."""
    if not path.is_file():
        raise SetupError(f"{path} is not a file." if path.exists() else f"No such file: {path}.")
    if path.stat().st_size > largest_bytes:
        raise SetupError(f"{path} is over {largest_bytes // 1_000_000} MB, the limit.")
    return path.read_bytes()


def read_list(path: Path, content: bytes, earlier: ListFile | None = None) -> ListFile:
    """If lines have only been added since the `earlier` reading, only those are read."""
    if not (earlier and earlier.is_start_of(content)):
        earlier = None
    elif earlier.size == len(content):
        return earlier
    start = earlier.size if earlier else 0
    try:
        text = content[start:].decode("utf-8-sig")
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text.") from None
    if "\0" in text:
        raise SetupError(f"{path} is not UTF-8 text, or is not yet whole.")
    # An earlier reading has to be judged as a restart would judge it, by the file's first lines.
    _refuse_spreadsheet_faults(path, content[:100_000].decode("utf-8-sig", "ignore"))

    parts = [earlier.values.codes if earlier else np.zeros(0, np.uint64)]
    lines_before = content.count(b"\n", 0, start)
    parts += _read_lines(path, text.splitlines(), lines_before)
    digest = hashlib.sha256(content).digest()
    return ListFile(ValueList(np.concatenate(parts)), len(content), digest)


def _read_lines(path: Path, lines: list[str], lines_before: int) -> Iterator[Words]:
    for first in range(0, len(lines), _LINES_AT_ONCE):
        part = lines[first : first + _LINES_AT_ONCE]
        values = [line for line in part if line.strip('"\t ')]
        codes = read_texts(values, remember=False)
        for place in np.flatnonzero(codes == UNREADABLE).tolist():
            number = lines_before + first + part.index(values[place]) + 1
            raise SetupError(f"{path}, line {number}: it {fault_of_key(values[place]).complaint}.")
        yield codes
        # A worker reads lists beside its scoring, which gets its turn here.
        time.sleep(0)


def _refuse_spreadsheet_faults(path: Path, start: str) -> None:
    """Such values would be read without fault, and then match nothing."""
    lines = [line.strip() for line in start.splitlines()[:_LINES_INSPECTED] if line.strip()]
    if lines and all(map(_SEVERAL_CELLS.fullmatch, lines)):
        raise SetupError(
            f"{path} seems to have several columns. A list has one value a line: if the separator "
            "is part of the value, put the value in double quotes."
        )
    if found := first_rounded_key([read_key(line) or "" for line in lines]):
        _, fault = found
        raise SetupError(f"{path}: a value {fault.complaint}.")
