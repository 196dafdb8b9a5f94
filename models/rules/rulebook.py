"""Rules made ready for one model: the one path from scores to decisions, offline and live."""

from collections import Counter
from typing import Any

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.rule_values import ABSENT, UNREADABLE, RuleFields, RuleValues, read_texts
from models.rules.compiler import Compiler
from models.rules.conditions import SCORES, Column
from models.rules.decisions import Decisions
from models.rules.file import RulesFile
from models.rules.names import Names
from models.rules.operands import Needs, Operands
from models.rules.program import Program

# A rule's kind is its `then`, and whether it is on trial.
_KINDS = (("alert", False), ("suppress", False), ("alert", True), ("suppress", True))


class Rulebook:
    def __init__(self, file: RulesFile, names: Names) -> None:
        """Raises SetupError for the first mistake."""
        self.file = file
        needs = Needs()
        conditions = [
            Compiler(Operands(rule.when, names, file.lists, needs)).condition(rule.when.tree)
            for rule in file.rules
        ]
        self._program = Program(conditions)
        self.doubts = list(needs.doubts.values())
        """These may be mistakes, and are worth a warning."""
        of_records = [column for column in needs.columns if not names.is_input(column.name)]
        self.fields = RuleFields(
            numbers=tuple(column.name for column in of_records if not column.is_text),
            texts=tuple(column.name for column in of_records if column.is_text),
        )
        self._inputs = [column for column in needs.columns if column not in of_records]
        places = [names.schema.features.index(column.name) for column in self._inputs]
        self._input_places = np.array(places, np.intp)
        kinds = [(rule.then, rule.trial) for rule in file.rules]
        self._places_by_kind = [np.flatnonzero([one == kind for one in kinds]) for kind in _KINDS]

    def decide(
        self, inputs: Floats, values: RuleValues, scores: Floats, by_model: Flags
    ) -> Decisions:
        """`inputs` are the model's, and `values` are those of `self.fields`."""
        columns, gaps = self._columns(inputs, values)
        columns[SCORES] = scores
        hits = self._program.run(columns, len(scores))
        rules, version = self.file.rules, self.file.version
        if not np.count_nonzero(hits):
            none = np.zeros(len(scores), bool)
            return Decisions(by_model, by_model, none, none, rules, hits, version, gaps)
        alert, suppress, would_alert, would_suppress = (
            hits[places].any(axis=0) for places in self._places_by_kind
        )
        raised = by_model | alert
        return Decisions(
            by_model=by_model,
            alerts=raised & ~suppress,
            suppressed=raised & suppress,
            changed_by_trials=np.where(raised, would_suppress, would_alert) & ~suppress,
            rules=rules,
            hits=hits,
            version=version,
            gaps=gaps,
        )

    def _columns(
        self, inputs: Floats, values: RuleValues
    ) -> tuple[dict[Column, Any], Counter[str]]:
        columns: dict[Column, Any] = {}
        for column, numbers in zip(self._inputs, inputs.T[self._input_places], strict=True):
            columns[column] = read_texts(numbers.tolist()) if column.is_text else numbers
        gaps: Counter[str] = Counter()
        for name, codes in values.texts.items():
            columns[Column(name, is_text=True)] = codes
            if np.count_nonzero(codes <= UNREADABLE):
                gaps[name] = int(np.count_nonzero((codes == ABSENT) | (codes == UNREADABLE)))
        for name, numbers in values.numbers.items():
            is_unfit = np.isinf(numbers)
            if count := int(np.count_nonzero(is_unfit)):
                numbers = np.where(is_unfit, np.nan, numbers)
                gaps[name] = max(gaps[name], count)
            columns[Column(name)] = numbers
        return columns, gaps
