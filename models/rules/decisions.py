"""What becomes of each transaction, once the model and the rules have both had their say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fraudcore.contract.arrays import Flags
from models.rules.file import Rule


@dataclass(frozen=True)
class Decisions:
    by_model: Flags
    """The scores that have reached the threshold."""
    alerts: Flags
    suppressed: Flags
    """These would have been alerts."""
    changed_by_trials: Flags
    """A rule on trial would have made an alert of these, or held theirs back."""
    rules: Sequence[Rule]
    hits: Flags
    """It has a row for each rule, and a column for each transaction."""
    version: str | None = None
    gaps: Mapping[str, int] = field(default_factory=dict)
    """For each field, how many transactions had no value that rules could read."""

    @classmethod
    def without_rules(cls, by_model: Flags) -> "Decisions":
        none = np.zeros(len(by_model), bool)
        return cls(by_model, by_model, none, none, (), np.zeros((0, len(by_model)), bool))

    def names_at(self, rows: list[int]) -> tuple[list[list[str]], list[list[str]]]:
        """For each of these transactions, the rules that it has met: in force, and on trial."""
        in_force: list[list[str]] = [[] for _ in rows]
        on_trial: list[list[str]] = [[] for _ in rows]
        for number, place in np.argwhere(self.hits[:, rows]).tolist():
            rule = self.rules[number]
            names = on_trial if rule.trial else in_force
            names[place].append(rule.name)
        return in_force, on_trial


def describe_gaps(gaps: Mapping[str, int], of: int) -> list[str]:
    return [
        f"Rules take {name} as empty in {count:,} of {of:,} transactions, where it is absent, or "
        "is not the number or the text that they need."
        for name, count in gaps.items()
        if count
    ]
