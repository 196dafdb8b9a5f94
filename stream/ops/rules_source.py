"""The rules file that a worker follows, and its lists. A file counts only once it is whole."""

from contextlib import suppress
from pathlib import Path

from fraudcore.errors import SetupError
from models.rules.file import RulesFile, list_paths, read_bytes, read_rules
from stream.ops.changes import Mark, is_open_for_writing, mark_of

_LOOKS_BEFORE_COMPLAINING = 3


class _StillWrittenError(SetupError):
    """The same files may be sound a moment later."""


class RulesSource:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lists: list[Path] = []
        self._lists_are_of: Mark | None = None
        self._looks_waited = 0
        self._marks = self._earlier_marks = self._look()
        self._marks_read: dict[Path, Mark] | None = self._marks
        self.newest = read_rules(self._path)
        """The last version that could be read. It may not fit the model."""

    def has_changed(self) -> bool:
        """Call it about once a second, and then `read` if it is true."""
        self._earlier_marks, self._marks = self._marks, self._look()
        return self._marks != self._marks_read

    def read(self) -> RulesFile | None:
        """Returns None while a file is being written. It raises once for each refusal."""
        self._marks_read = self._marks
        looks_waited, self._looks_waited = self._looks_waited + 1, 0
        try:
            self.newest = read_rules(self._path, self.newest, self._read_whole)
        except _StillWrittenError:
            # Closing a file does not change it, so it has to be tried again at every look.
            self._marks_read = None
            self._looks_waited = looks_waited
            if looks_waited == _LOOKS_BEFORE_COMPLAINING:
                raise
            return None
        return self.newest

    def _read_whole(self, path: Path) -> bytes:
        """A program may go on adding to a list, since each whole line takes no value away."""
        try:
            content = read_bytes(path)
        except SetupError:
            if self._is_at_rest(path):
                raise
            content = b""
        if self._is_at_rest(path) and not is_open_for_writing(path):
            return content
        whole_lines = content[: content.rfind(b"\n") + 1]
        earlier = self.newest.list_files.get(path)
        if not (earlier and whole_lines and earlier.is_start_of(whole_lines)):
            raise _StillWrittenError(f"{path} is still being written, and is read once it is done.")
        if whole_lines != content:
            self._marks_read = None
        return whole_lines

    def _is_at_rest(self, path: Path) -> bool:
        return mark_of(path) == self._earlier_marks.get(path)

    def _look(self) -> dict[Path, Mark]:
        """A list that the file names is watched even while it is missing."""
        if (mark := mark_of(self._path)) != self._lists_are_of:
            self._lists_are_of = mark
            with suppress(SetupError, OSError):
                self._lists = list_paths(self._path)
        return {path: mark_of(path) for path in (self._path, *self._lists)}
