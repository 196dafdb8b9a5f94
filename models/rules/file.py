"""Reads a rules file and its lists. What its names mean depends on a model, and comes later."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fraudcore.contract.names import nearest
from fraudcore.contract.rule_values import UNREADABLE, read_texts
from fraudcore.contract.sensitive import holds_a_card_number, quotable
from fraudcore.errors import SetupError
from fraudcore.toml_files import parse_toml
from models.rules.lists import LARGEST_LIST_BYTES, ListFile, ValueList, read_list
from models.rules.syntax import When, parse

MOST_RULES = 1000
LONGEST_NAME = 100
NAME_SEPARATOR = ";"
_LARGEST_BYTES = 1_000_000
_ACTIONS = ("alert", "suppress")


@dataclass(frozen=True)
class Rule:
    name: str
    when: When
    then: Literal["alert", "suppress"]
    trial: bool


@dataclass(frozen=True)
class RulesFile:
    version: str
    """It changes with any byte of the file or of its lists."""
    rules: tuple[Rule, ...]
    lists: Mapping[str, ValueList]
    list_files: Mapping[Path, ListFile]

    @property
    def summary(self) -> str:
        trials = sum(rule.trial for rule in self.rules)
        sizes = [f"{len(values.codes):,} in list {name}" for name, values in self.lists.items()]
        return ", ".join([f"{len(self.rules) - trials} in force", f"{trials} on trial", *sizes])


def read_bytes(path: Path) -> bytes:
    """A pipe or a device is refused, since reading one may never end."""
    if not path.is_file():
        raise SetupError(f"{path} is not a file." if path.exists() else f"No such file: {path}.")
    if path.stat().st_size > LARGEST_LIST_BYTES:
        raise SetupError(f"{path} is over {LARGEST_LIST_BYTES // 1_000_000} MB, the limit.")
    return path.read_bytes()


def read_rules(
    path: Path, earlier: RulesFile | None = None, read: Callable[[Path], bytes] = read_bytes
) -> RulesFile:
    """Lists that have not changed since the `earlier` reading are taken from it."""
    content = read(path)
    document = _parse(path, content)
    _refuse_other_keys(str(path), document, ("lists", "rule"))
    rules = _read_entries(path, document.get("rule"))

    version = hashlib.sha256(content)
    lists = {}
    list_files = {}
    for name, source in _list_sources(path, document).items():
        if isinstance(source, Path):
            known = earlier.list_files.get(source) if earlier else None
            list_files[source] = read_list(source, read(source), known)
            lists[name] = list_files[source].values
            version.update(list_files[source].digest)
        else:
            lists[name] = source
    return RulesFile(version.hexdigest()[:16], rules, lists, list_files)


def list_paths(path: Path) -> list[Path]:
    document = _parse(path, read_bytes(path))
    return [one for one in _list_sources(path, document).values() if isinstance(one, Path)]


def _parse(path: Path, content: bytes) -> dict[str, Any]:
    if len(content) > _LARGEST_BYTES:
        raise SetupError(f"{path} is over 1 MB, the limit. Give a long list a file of its own.")
    return parse_toml(path, content)


def _list_sources(path: Path, document: dict[str, Any]) -> dict[str, Path | ValueList]:
    table = document.get("lists", {})
    if not isinstance(table, dict):
        raise SetupError(f"{path}: lists go under [lists], in single brackets.")
    sources: dict[str, Path | ValueList] = {}
    for name, source in table.items():
        origin = f"{path}, list {quotable(name)}"
        if not name.isidentifier():
            raise SetupError(f"{origin}: its name takes only letters, digits and _.")
        # A card's number without its brackets must not be taken for a file, and so be shown.
        if isinstance(source, str) and any(map(str.isalpha, source)):
            sources[name] = path.parent / source
        elif isinstance(source, list) and UNREADABLE not in (codes := read_texts(source)):
            sources[name] = ValueList(codes)
        else:
            raise SetupError(f'{origin}: give a file\'s name in quotes, or values as ["a", "b"].')
    return sources


def _read_entries(path: Path, entries: Any) -> tuple[Rule, ...]:
    if entries is None:
        raise SetupError(f"{path} has no [[rule]]. If none is meant, start it with: rule = []")
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise SetupError(f"{path}: each rule starts with [[rule]], in double brackets.")
    if len(entries) > MOST_RULES:
        raise SetupError(f"{path} has over {MOST_RULES:,} rules, the limit.")
    rules: dict[str, Rule] = {}
    for number, entry in enumerate(entries, 1):
        rule = _read_entry(path, number, entry)
        if rules.setdefault(rule.name, rule) is not rule:
            raise SetupError(f"{rule.when.origin}: an earlier rule has this name.")
    return tuple(rules.values())


def _read_entry(path: Path, number: int, entry: dict[str, Any]) -> Rule:
    name = entry.get("name")
    origin = f'{path}, rule "{name}"' if _is_a_name(name) else f"{path}, rule {number}"
    _refuse_other_keys(origin, entry, ("name", "when", "then", "trial"))
    if not _is_a_name(name):
        raise SetupError(
            f"{origin}: it needs a name of up to {LONGEST_NAME} characters. Alerts show it, so it "
            f"may hold no card number, no {NAME_SEPARATOR} and no space but the ordinary one."
        )
    if not isinstance(entry.get("when"), str):
        raise SetupError(f'{origin}: it needs a condition in quotes, as in when = "score > 0.5".')
    if entry.get("then") not in _ACTIONS:
        raise SetupError(f'{origin}: it needs then = "alert" or then = "suppress".')
    trial = entry.get("trial", False)
    if not isinstance(trial, bool):
        raise SetupError(f"{origin}: trial is true or false, without quotes.")
    return Rule(entry["name"].strip(), parse(origin, entry["when"]), entry["then"], trial)


def _is_a_name(name: Any) -> bool:
    if not (isinstance(name, str) and 0 < len(name.strip()) <= LONGEST_NAME):
        return False
    return name.isprintable() and NAME_SEPARATOR not in name and not holds_a_card_number(name)


def _refuse_other_keys(origin: str, table: dict[str, Any], keys: tuple[str, ...]) -> None:
    for key in table:
        if key not in keys:
            raise SetupError(
                f"{origin}: {quotable(key)} is none of the keys {', '.join(keys)}. "
                f"The nearest is {nearest(key, keys)}."
            )
