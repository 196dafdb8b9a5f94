"""`evaluate --rules` and `score --rules`, against the same sums in pandas."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.support.cards import scores_of
from tests.support.processes import refusal, run
from tests.support.rules import rule, write_rules

RULES = [
    rule("<b>large</b>", "amount > 300 and channel == 'web'"),
    rule("=small", "amount < 30", "suppress"),
    rule("travel", "category == 'travel'", trial=True),
    rule("never", "amount < 0"),
]


@pytest.fixture
def rows(cards, tmp_path):
    """It has a column that the model does not read."""
    table = cards.table.assign(channel=np.resize(["web", "shop"], len(cards.table)))
    table.to_csv(tmp_path / "data.csv", index=False)
    return table.set_index("ref").assign(by_model=cards.scores.alert == 1)


def hits_of(table):
    large = (table.amount > 300) & (table.channel == "web")
    return large, table.amount < 30, table.category == "travel", table.amount < 0


def test_the_backtest_counts_what_each_rule_adds_or_takes_away(cards, rows, tmp_path):
    options = [
        tmp_path / "data.csv",
        "--model",
        cards.model,
        "--rules",
        write_rules(tmp_path, *RULES),
    ]
    judgement = json.loads(run("evaluate", *options, "--json").stdout)
    [backtest] = judgement["backtests"]
    rows = rows.tail(judgement["rows"])
    times = pd.to_datetime(rows.time)
    days = (times.max() - times.min()) / pd.Timedelta(days=1)
    large, small, travel, never = hits = hits_of(rows)
    together = (rows.by_model | large) & ~small
    outcomes = [rows.by_model | large, rows.by_model & ~small, rows.by_model | travel]
    outcomes += [rows.by_model | never, together]
    effects = [*backtest["rules"], backtest["together"]]
    for effect, its_hits, alerts in zip(effects, [*hits, together], outcomes, strict=True):
        change = alerts.astype(int) - rows.by_model
        assert effect["hits"] == its_hits.sum()
        assert effect["hits_per_day"] == pytest.approx(its_hits.sum() / days, rel=0.01)
        assert effect["precision"] == (rows.fraud[its_hits].mean() if its_hits.any() else None)
        assert effect["frauds_added"] == change[rows.fraud == 1].sum()
        assert effect["false_alerts_added"] == change[rows.fraud == 0].sum()
        value = (change * rows.amount * rows.fraud).sum()
        assert effect["fraud_value_added"] == pytest.approx(value, abs=0.02)
    assert effects[1]["false_alerts_added"] < 0 < effects[2]["false_alerts_added"]

    assert "alert (trial)" in run("evaluate", *options, "--out", tmp_path).stdout
    assert "&lt;b&gt;large" in (tmp_path / "evaluation.html").read_text()


def test_score_names_the_rules_and_explains_a_suppressed_alert(cards, rows, tmp_path):
    options = ["--rules", write_rules(tmp_path, *RULES)]
    scores = scores_of(tmp_path / "data.csv", cards.model, *options)
    large, small, travel, _ = hits_of(rows)
    assert (scores.alert == ((rows.by_model | large) & ~small)).all()
    assert (scores.suppressed == (rows.by_model & small)).all()
    assert (scores.rules[small] == "'=small").all()
    assert (scores.trial_rules.notna() == travel).all()
    explain = ["--explain", scores.suppressed.idxmax()]
    said = run("score", tmp_path / "data.csv", "--model", cards.model, *options, *explain).stdout
    assert "no, as a rule suppresses it" in said


def test_a_column_that_the_table_lacks_is_refused_unless_it_is_meant(cards, tmp_path):
    score = ["score", cards.path, "--model", cards.model, "--rules", tmp_path / "rules.toml"]
    write_rules(tmp_path, "shop_category == 'a'")
    assert "The nearest is category." in refusal(*score)
    write_rules(tmp_path, "field('channel') == 'a'")
    assert f"as empty in {len(cards.table):,} of {len(cards.table):,}" in run(*score).stderr


def test_no_cell_of_a_rules_column_stops_a_table_or_changes_a_score(scored, tmp_path):
    rows = pd.read_csv(scored.path).head(4).assign(fee=["$5", "€7", "4,5", "free"])
    rows.to_csv(tmp_path / "fees.csv", index=False)
    done = run("score", tmp_path / "fees.csv", "--rules", write_rules(tmp_path, "fee > 4"))
    scores = pd.read_csv(io.StringIO(done.stdout))
    assert scores.rules.notna().tolist() == [True, True, False, False]
    assert scores.score.tolist() == pytest.approx([scored.scores[row] for row in range(4)])
    assert "as empty in 2 of 4" in done.stderr
