"""A long simulated feed, two models with history, rules, and what `score` makes of them all."""

import io
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from models.bundle import load, locate
from producer.simulator import PURCHASES_A_DAY, TRAINING_START_S, simulate
from tests.support.cards import ROLES, card_table
from tests.support.processes import run
from tests.support.rules import rule, write_rules

LABEL_DELAY = pd.Timedelta(days=7)
_DAYS = 360
_RULES = (
    rule("listed", "merchant in watched"),
    rule("burst", "card_count_1h >= 3"),
    rule("small", "amount < 10 and card_count_1h == 0", then="suppress"),
    rule("large", "amount > 300", trial=True),
)
# The second model has other windows than the first, so that a swap makes workers restore history.
_OTHER_HISTORY = """
[features]
card_count_1h = { measure = "count", window = "1h" }
card_mean_9d = { measure = "mean", window = "9d" }
visits_20d = { measure = "same", field = "merchant", window = "20d" }
merchant_frauds_14d = { measure = "count", frauds_by = "merchant", window = "14d" }
"""


@dataclass
class SoakData:
    """A transaction's id is its row's number."""

    table: pd.DataFrame
    values: list[bytes]
    models: list[Path]
    rules: Path
    results: dict[str, pd.DataFrame]
    """The output of `score`, by each model's hash."""

    @classmethod
    def make(cls, folder, transactions):
        cards = round(1.05 * transactions / (PURCHASES_A_DAY * _DAYS))
        text = b"".join(simulate(cards, _DAYS, TRAINING_START_S, seed=4))
        table = pd.read_csv(io.BytesIO(text), dtype={"card": str}, nrows=transactions)
        table.insert(0, "ref", table.index.astype(str))
        table.to_csv(folder / "feed.csv", index=False)
        rules = write_rules(folder, *_RULES, watched=table.merchant.unique()[::100])
        models = [shutil.copytree(locate("shipped:cards"), folder / "first"), _train(folder)]
        results = {}
        for model in models:
            scored = run("score", folder / "feed.csv", "--model", model, "--rules", rules).stdout
            found = pd.read_csv(io.StringIO(scored), float_precision="round_trip", low_memory=False)
            # The rule on trial would raise an alert, which is a change only where there is none.
            found["trial"] = found.trial_rules.notna() & (found.alert + found.suppressed == 0)
            results[load(str(model)).hash] = found[["score", "alert", "suppressed", "trial"]]
        sent = table.drop(columns="fraud").rename(columns={"ref": "id"})
        values = sent.to_json(orient="records", lines=True).encode().splitlines()
        return cls(table, values, models, rules, results)

    def audit(self, site):
        """Counts the results that are missing, repeated or not those of `score`, on each topic.

        Either model may have scored a transaction, so a result is due if both would give one.
        """
        topics = {"alerts": "alert", "suppressed-alerts": "suppressed", "trial-alerts": "trial"}
        if site.publishes_scores:
            topics["scores"] = None
        return {topic: self._audit(site, topic, column) for topic, column in topics.items()}

    def _audit(self, site, topic, column):
        found = pd.DataFrame(
            map(_essentials, site.records(topic)), columns=["row", "score", "model"]
        )
        is_due = np.ones(len(self.table), bool)
        right = 0
        for model, expected in self.results.items():
            gives_one = expected[column].to_numpy(bool) if column else np.ones_like(is_due)
            is_due &= gives_one
            own = found[found.model == model]
            is_equal = np.abs(own.score - expected.score.to_numpy()[own.row]) <= 1e-12
            right += int((is_equal & gives_one[own.row]).sum())
        assert is_due.any()
        is_due[found.row] = False
        if is_due.any():
            print(f"    {topic} lacks the ids {np.flatnonzero(is_due)[:20].tolist()}")
        return {
            "read": len(found),
            "models": found.model.nunique(),
            "missing": int(is_due.sum()),
            "duplicated": int(found.row.duplicated().sum()),
            "wrong": len(found) - right,
        }


def _train(folder):
    card_table(cards=400).to_csv(folder / "training.csv", index=False)
    (folder / "history.toml").write_text(_OTHER_HISTORY)
    history = ["--card", "card", "--merchant", "merchant", "--label-delay", "7d"]
    history += ["--history", folder / "history.toml"]
    options = ["--model", "forest", "--threshold", 0.3, "--out", folder / "second"]
    run("train", folder / "training.csv", *ROLES, *history, *options)
    return folder / "second"


def _essentials(record):
    result = orjson.loads(record.value())
    return int(result["transaction_id"]), result["score"], result["model"]["hash"]
