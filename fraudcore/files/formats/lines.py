"""Reads text in blocks of whole lines, in bounded memory."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

from fraudcore.errors import SetupError
from fraudcore.files.cells import LONGEST_ROW


@dataclass(frozen=True)
class Block:
    text: str
    """Each of its lines has an end."""
    numbers: range
    """The lines' numbers in the file, counted from 1."""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]


class Lines:
    def __init__(self, path: Path, text: IO[str]) -> None:
        self._path = path
        self._text = text
        self._next_number = 1

    def take(self, characters: int) -> Block | None:
        """Reads this many characters, and on to the end of a line. Returns None at the end."""
        text = self._text.read(characters) + self._text.readline(LONGEST_ROW + 1)
        if not text:
            return None
        if not text.endswith("\n"):
            text += "\n"
        first = self._next_number
        self._next_number += text.count("\n")
        block = Block(text, range(first, self._next_number))
        self._refuse_long_lines(block)
        return block

    def take_one(self) -> str | None:
        block = self.take(0)
        return block.lines[0] if block else None

    def _refuse_long_lines(self, block: Block) -> None:
        """A line that is too long covers one of these windows whole, which is quick to rule out."""
        window = LONGEST_ROW // 2
        starts = range(0, len(block.text), window)
        if all(block.text.find("\n", start, start + window) >= 0 for start in starts):
            return
        for number, line in zip(block.numbers, block.lines, strict=True):
            if len(line) > LONGEST_ROW:
                raise too_long(self._path, number)


def too_long(path: Path, line: int, hint: str = "") -> SetupError:
    return SetupError(f"{path}, line {line}: over {LONGEST_ROW:,} characters, the limit.{hint}")
