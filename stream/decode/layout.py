"""Where the wanted fields are in a document. Each key is worked out once, and then remembered."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fraudcore.contract.names import closest, loosen
from fraudcore.contract.paths import children
from fraudcore.contract.values import NoValue

NO_PLACE = -1
# A feed may use its data as keys, and then no key comes twice.
_MOST_REMEMBERED_CHARACTERS = 1_000_000


class Step(NamedTuple):
    """What to do with the value under one key. _gather.c reads these by position."""

    place: int
    """The value's place among the wanted paths, or NO_PLACE."""
    level: "Level | None"
    """The level below, if something inside the value is wanted."""
    when_null: dict[str, None]
    """This stands in for a null value, since whatever lies beneath a null is null too."""


class Level(dict[str | int, Step]):
    """The steps for the keys of one object, or for the places of one array."""

    def __init__(self, layout: "Layout", prefix: str) -> None:
        self.prefix = prefix
        self._layout = layout

    def __missing__(self, key: str | int) -> Step:
        self[key] = self._layout.step_for(f"{self.prefix}{key}")
        return self[key]


_UNWANTED = Step(NO_PLACE, None, {})


class Layout:
    """A path matches a key with dots in it as well as nested keys, in any spelling of its names."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = paths
        self._longest_spelling = 2 * max(map(len, paths)) + 100
        self._top = Level(self, "")
        self._remembered_characters = 0
        self._alike: dict[str, list[str]] = defaultdict(list)
        self._beneath: dict[str, dict[str, None]] = defaultdict(dict)
        for path in paths:
            self._alike[loosen(path)].append(path)
            keys = path.split(".")
            for depth in range(1, len(keys)):
                parent = loosen(".".join(keys[:depth]))
                self._beneath[parent][".".join(keys[depth:])] = None

    def top(self) -> Level:
        """Call it for each batch."""
        if self._remembered_characters > _MOST_REMEMBERED_CHARACTERS:
            self._top = Level(self, "")
            self._remembered_characters = 0
        return self._top

    def step_for(self, path: str) -> Step:
        self._remembered_characters += len(path) + 1
        if len(path) > self._longest_spelling:
            return _UNWANTED
        loose_path = loosen(path)
        wanted = closest(path, self._alike.get(loose_path, ()))
        place = self.paths.index(wanted[0]) if len(wanted) == 1 else NO_PLACE
        if loose_path in self._beneath:
            return Step(place, Level(self, path + "."), self._beneath[loose_path])
        return _UNWANTED if place == NO_PLACE else Step(place, None, {})

    def find(self, document: Any) -> dict[int, Any]:
        """The values that the document has, by place. Of two spellings the nearer one counts."""
        found: dict[int, list[tuple[str, Any]]] = defaultdict(list)
        self._collect(document, self._top, found)
        return {place: self._choose(place, rivals) for place, rivals in found.items()}

    def _collect(self, value: Any, level: Level, found: dict[int, list[tuple[str, Any]]]) -> None:
        for key, child in children(value):
            step = level[key]
            if step.place != NO_PLACE:
                found[step.place].append((f"{level.prefix}{key}", child))
            if step.level is not None:
                self._collect(step.when_null if child is None else child, step.level, found)

    def _choose(self, place: int, rivals: list[tuple[str, Any]]) -> Any:
        if len(rivals) == 1:
            return rivals[0][1]
        nearest = closest(self.paths[place], [path for path, _ in rivals])
        return dict(rivals)[nearest[0]] if len(nearest) == 1 else NoValue.AMBIGUOUS
