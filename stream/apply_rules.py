"""Lets a team's rules have their say on a scored batch."""

from fraudcore.contract.arrays import Floats
from fraudcore.contract.numbers import Notation
from fraudcore.contract.rule_values import RuleValues, read_numbers, read_texts
from models.model import Model
from models.rules.decisions import Decisions
from models.rules.rulebook import Rulebook
from stream.decode.batch import Batch


def apply_rules(batch: Batch, scores: Floats, model: Model, rules: Rulebook | None) -> Decisions:
    by_model = model.alerts(scores)
    if rules is None:
        return Decisions.without_rules(by_model)
    # Training never saw these fields, so they are not held to its currency.
    notation = Notation(batch.notation.mark)
    values = RuleValues(
        numbers={name: read_numbers(batch.fields[name], notation) for name in rules.fields.numbers},
        texts={name: read_texts(batch.fields[name]) for name in rules.fields.texts},
    )
    return rules.decide(batch.features, values, scores, by_model)
