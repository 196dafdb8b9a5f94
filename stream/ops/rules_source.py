"""The rules file that a worker follows, and its lists."""

from contextlib import suppress
from pathlib import Path

from fraudcore.errors import SetupError
from models.rules.file import RulesFile, list_paths, read_rules
from stream.ops.changes import ChangeWatch, is_open_for_writing, mark_of


class StillWrittenError(SetupError):
    """The same files may be sound a moment later."""


class RulesSource:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lists: list[Path] = []
        self._lists_are_of: tuple[int, ...] | None = None
        self._last_complaint: str | None = None
        self._changes = ChangeWatch(self._files)
        self.newest = read_rules(self._path)
        """The last version that could be read. It may not fit the model."""

    def has_changed(self) -> bool:
        return self._changes.has_settled_change()

    def read(self) -> RulesFile | None:
        """Returns None while the files are being written, and raises once for each refusal."""
        complained, self._last_complaint = self._last_complaint, None
        try:
            new = read_rules(self._path, self.newest, self._require_whole)
        except StillWrittenError as error:
            # Closing a file does not change it, so it has to be tried until it is closed.
            self._changes.report_again()
            self._last_complaint = str(error)
            if self._last_complaint != complained:
                raise
            return None
        if not self._changes.is_still_as_reported():
            return None
        self.newest = new
        return new

    def _require_whole(self, path: Path, content: bytes) -> None:
        """A program may keep a list open and add to it, since that takes no value away."""
        earlier = self.newest.list_files.get(path)
        has_only_grown = earlier and content.endswith(b"\n") and earlier.is_start_of(content)
        if not has_only_grown and is_open_for_writing(path):
            raise StillWrittenError(
                f"{path} is still being written, and is read once it is closed."
            )

    def _files(self) -> list[Path]:
        """A list that the file names is watched even while it is missing."""
        if (mark := mark_of(self._path)) != self._lists_are_of:
            self._lists_are_of = mark
            with suppress(SetupError, OSError):
                self._lists = list_paths(self._path)
        return [self._path, *self._lists]
