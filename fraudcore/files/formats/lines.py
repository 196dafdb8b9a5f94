"""Reads text by lines, in bounded memory."""

from pathlib import Path
from typing import IO

from fraudcore.errors import SetupError
from fraudcore.files.cells import LONGEST_ROW


class Lines:
    def __init__(self, path: Path, text: IO[str]) -> None:
        self.count = 0
        """This many lines have been read."""
        self._path = path
        self._text = text

    def take(self, characters: int) -> list[str]:
        """Returns whole lines, without their ends, that hold more than this many characters.

        At the end of the file they hold fewer, and then there are none.
        """
        block = self._text.read(characters) + self._text.readline(LONGEST_ROW + 1)
        if not block:
            return []
        lines = block.split("\n")
        if block.endswith("\n"):
            lines.pop()
        longest = max(lines, key=len)
        if len(longest) > LONGEST_ROW:
            raise too_long(self._path, self.count + lines.index(longest) + 1)
        self.count += len(lines)
        return lines

    def take_one(self) -> str | None:
        lines = self.take(0)
        return lines[0] if lines else None


def too_long(path: Path, line: int, hint: str = "") -> SetupError:
    return SetupError(f"{path}, line {line}: over {LONGEST_ROW:,} characters, the limit.{hint}")
