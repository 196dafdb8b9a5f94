"""Counts rules' hits and their fields' gaps, over every version of the rules."""

import logging
from collections import Counter

import numpy as np

from models.rules.decisions import Decisions, describe_gaps
from models.rules.file import Rule
from stream.ops.quiet_log import QuietLog

log = logging.getLogger(__name__)


class RuleCounts:
    """The agent's thread writes; the HTTP server's thread reads."""

    def __init__(self) -> None:
        self.gaps: Counter[str] = Counter()
        self._hits: Counter[tuple[str, str, bool]] = Counter()
        self._log = QuietLog(log)

    def hits_of(self, rule: Rule) -> int:
        return self._hits[rule.name, rule.then, rule.trial]

    def add(self, decisions: Decisions) -> None:
        if np.count_nonzero(decisions.hits):
            for rule, hits in zip(decisions.rules, decisions.hits, strict=True):
                self._hits[rule.name, rule.then, rule.trial] += int(np.count_nonzero(hits))
        for name, count in decisions.gaps.items():
            if count:
                self._add_gaps(name, count, of=len(decisions.alerts))

    def _add_gaps(self, name: str, count: int, of: int) -> None:
        self.gaps[name] += count
        [message] = describe_gaps({name: count}, of)
        self._log.warn(name, message)
