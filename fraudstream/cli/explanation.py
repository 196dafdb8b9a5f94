"""Why one transaction was alerted, or was not."""

import math

import numpy as np

from fraudcore.contract.rows import Rows
from fraudcore.contract.schema import Schema
from fraudstream.cli.terminal import out, print_facts, print_table
from fraudstream.scoring import score_and_decide
from models.model import Model
from models.reasons import largest_rises, shown_effects
from models.rules.decisions import Decisions
from models.rules.rulebook import Rulebook


def print_explanation(model: Model, rules: Rulebook | None, row: Rows) -> None:
    """`row` is a single one, with its derived features."""
    schema = model.encoder.schema
    scores, decisions = score_and_decide(row, model, rules)
    [effects] = shown_effects(model, row.features)
    _, reasons = largest_rises(effects[None])
    its_id = "" if row.ids is None else f"{row.ids[0]}, "
    facts = {
        "Transaction": f"{its_id}row {row.numbers[0]}",
        "Model": f"{model.name} ({model.hash})",
        "Score": f"{scores[0]:.6g}",
        "Threshold": f"{model.threshold:.6g}",
        "Alert": _outcome(decisions),
        "Reasons": ", ".join(schema.features[column] for column in reasons) or "none",
    }
    if rules:
        [in_force], [on_trial] = decisions.names_at([0])
        facts["Rules met"] = "; ".join(in_force) or "none"
        facts["Trials met"] = "; ".join(on_trial) or "none"
    print_facts(facts)
    out.print()

    texts = dict(zip(schema.categories, [] if row.texts is None else row.texts[0], strict=True))
    lines = []
    for column in np.argsort(-effects, kind="stable").tolist():
        name = schema.features[column]
        value = _spell(schema, name, row.features[0, column], texts.get(name, ""))
        usual = _spell(schema, name, model.encoder.usual[column])
        lines.append([name, value, usual, f"{effects[column]:+.4f}" if effects[column] else "0"])
    print_table(["feature", "value", "usual", "contribution"], lines, text_columns=1)


def _outcome(decisions: Decisions) -> str:
    if decisions.suppressed[0]:
        return "no, as a rule suppresses it"
    if decisions.by_model[0]:
        return "yes"
    return "yes, by a rule" if decisions.alerts[0] else "no, as the score is below the threshold"


def _spell(schema: Schema, name: str, value: float, text: str = "") -> str:
    if math.isnan(value):
        return "empty"
    if name in schema.categories:
        return f"{text} (unseen)" if value < 0 else schema.categories[name][int(value)]
    return f"{value:.10g}"
