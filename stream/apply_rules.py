"""Lets a team's rules have their say on a scored batch."""

from fraudcore.contract.arrays import Floats
from fraudcore.contract.rule_values import read_rule_values
from models.model import Model
from models.rules.decisions import Decisions
from models.rules.rulebook import Rulebook
from stream.decode.batch import Batch


def apply_rules(batch: Batch, scores: Floats, model: Model, rules: Rulebook | None) -> Decisions:
    by_model = model.alerts(scores)
    if rules is None:
        return Decisions.without_rules(by_model)
    values = read_rule_values(rules.fields, batch.fields, batch.notation.mark)
    return rules.decide(batch.features, values, scores, by_model)
