"""Rules files, and what rules make of some records when no broker is at hand."""

import json
from types import SimpleNamespace

import numpy as np

from fraudcore.contract.feed_file import FeedFile
from models.rules.file import read_rules
from models.rules.names import Names
from models.rules.rulebook import Rulebook
from stream.apply_rules import apply_rules
from stream.decode.decoders import Decoders
from tests.support.records import Record


def rule(name, when, then="alert", trial=False):
    return {"name": name, "when": when, "then": then, "trial": trial}


def write_rules(folder, *rules, **lists):
    """A rule may be only its `when`. Each list is a file's values."""
    lines = ["[lists]"]
    for name, values in lists.items():
        (folder / f"{name}.txt").write_text("".join(f"{value}\n" for value in values))
        lines.append(f'{name} = "{name}.txt"')
    for number, one in enumerate(rules):
        entry = rule(f"rule {number}", one) if isinstance(one, str) else one
        lines += ["[[rule]]", *(f"{key} = {json.dumps(value)}" for key, value in entry.items())]
    path = folder / "rules.toml"
    path.write_text("\n".join(lines) + "\n")
    return path


def decide_on(path, schema, documents, scores=None, **feed):
    """The model is one that alerts from 0.5."""
    records = [Record(json.dumps(document).encode()) for document in documents]
    decoders = Decoders(FeedFile.model_validate(feed), {})
    rules = Rulebook(read_rules(path), Names(schema, lambda: decoders.field_names(records)))
    batch = decoders.make(schema, rules.fields.names).decode(records)
    assert not batch.refused
    model = SimpleNamespace(alerts=lambda scores: scores >= 0.5)
    return apply_rules(batch, np.array(scores or [0.0] * len(records)), model, rules)
