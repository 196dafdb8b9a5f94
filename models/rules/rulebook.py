"""Rules made ready for one model: the one path from scores to decisions, offline and live."""

import numpy as np

from fraudcore.contract.arrays import Flags, Floats
from fraudcore.contract.rule_values import (
    ABSENT,
    UNREADABLE,
    RuleFields,
    RuleValues,
    read_texts,
)
from models.rules.compiler import Compiler
from models.rules.conditions import Columns
from models.rules.decisions import Decisions
from models.rules.file import RulesFile
from models.rules.names import Names
from models.rules.operands import Needs, Operands

# A rule's kind is its `then`, and whether it is on trial.
_KINDS = (("alert", False), ("suppress", False), ("alert", True), ("suppress", True))


class Rulebook:
    def __init__(self, file: RulesFile, names: Names) -> None:
        """Raises SetupError for the first mistake."""
        self.file = file
        needs = Needs()
        self._conditions = [
            Compiler(Operands(rule.when, names, file.lists, needs)).condition(rule.when.tree)
            for rule in file.rules
        ]
        self.doubts = list(needs.doubts.values())
        """These may be mistakes, and are worth a warning."""
        self.fields = RuleFields(
            numbers=tuple(name for name in needs.numbers if not names.is_input(name)),
            texts=tuple(name for name in needs.texts if not names.is_input(name)),
        )
        self.known_fields = [name for name in self.fields.names if name not in needs.doubts]
        """Those of `fields` that the model reads, or some record has had."""
        self._inputs = [name for name in needs.numbers | needs.texts if names.is_input(name)]
        self._input_columns = np.array(list(map(names.schema.features.index, self._inputs)), int)
        self._inputs_as_texts = list(filter(names.is_input, needs.texts))
        kinds = [(rule.then, rule.trial) for rule in file.rules]
        self._places_by_kind = [np.flatnonzero([one == kind for one in kinds]) for kind in _KINDS]

    def decide(
        self, inputs: Floats, values: RuleValues, scores: Floats, by_model: Flags
    ) -> Decisions:
        """`inputs` are the model's, and `values` are those of `self.fields`."""
        columns, gaps = self._columns(inputs, values, scores)
        hits = np.empty((len(self._conditions), len(scores)), bool)
        with np.errstate(all="ignore"):
            for place, condition in enumerate(self._conditions):
                hits[place] = condition(columns)
        alert, suppress, would_alert, would_suppress = (
            np.logical_or.reduce(hits[places]) for places in self._places_by_kind
        )
        raised = by_model | alert
        return Decisions(
            by_model=by_model,
            alerts=raised & ~suppress,
            suppressed=raised & suppress,
            changed_by_trials=np.where(raised, would_suppress, would_alert) & ~suppress,
            rules=self.file.rules,
            hits=hits,
            version=self.file.version,
            gaps=gaps,
        )

    def _columns(
        self, inputs: Floats, values: RuleValues, scores: Floats
    ) -> tuple[Columns, dict[str, int]]:
        numbers = dict(zip(self._inputs, inputs.T[self._input_columns], strict=True))
        texts = {name: read_texts(numbers[name].tolist()) for name in self._inputs_as_texts}
        gaps = {}
        for name, codes in values.texts.items():
            texts[name] = codes
            gaps[name] = int(np.count_nonzero((codes == ABSENT) | (codes == UNREADABLE)))
        for name, column in values.numbers.items():
            is_unfit = np.isinf(column)
            numbers[name] = np.where(is_unfit, np.nan, column)
            gaps[name] = max(gaps.get(name, 0), int(np.count_nonzero(is_unfit)))
        return Columns(scores, numbers, texts), gaps
