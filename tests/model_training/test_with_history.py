"""`train` and `score` with --card, --merchant and --history."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.rows import read_all
from fraudstream.scoring import scores_as_csv
from model_training.kinds.registry import KINDS
from model_training.packing import Destination, train_bundle
from model_training.reading import read_and_split
from model_training.recipe import Recipe
from model_training.splitting import Split
from model_training.thresholds import ThresholdRule
from models.bundle import load
from models.history.offline import derive
from tests.support.cards import DELAY, HISTORY, QUICKLY, ROLES, scores_of
from tests.support.processes import refusal, run
from tests.support.records import decode

DAY = 86_400


def described(tmp_path, table, history=None, **changes):
    table.to_csv(tmp_path / "table.csv", index=False)
    if history is not None:
        (tmp_path / "history.toml").write_text(history)
        changes["history"] = tmp_path / "history.toml"
    roles = {"label": "fraud", "time": "time", "amount": "amount", "id": "ref"}
    roles |= {"card": "card", "merchant": "merchant", "label_delay_s": 2.0 * DAY}
    return DataFile([tmp_path / "table.csv"], **roles | changes)


def test_shown_features_are_what_pandas_makes_of_the_table(cards):
    shown = scores_of(cards.path, cards.model, "--show-features")
    table = cards.table.assign(time=pd.to_datetime(cards.table.time))
    frauds = table[table.fraud == 1]
    for row in pd.concat([table.sample(40, random_state=0), frauds[-40:]]).itertuples():
        earlier = table[: row.Index]
        month = earlier[
            (earlier.card == row.card) & (earlier.time > row.time - pd.Timedelta(days=30))
        ]
        counts_from = frauds.time[frauds.merchant == row.merchant] + DELAY + pd.Timedelta(minutes=1)
        expected = {
            "hour": row.time.hour,
            "weekday": row.time.weekday(),
            "card_count_30d": len(month),
            "card_visits_to_merchant_30d": (month.merchant == row.merchant).sum(),
            "amount_to_card_median_30d": row.amount / month.amount.median(),
            "merchant_frauds_7d": counts_from.between(
                row.time - pd.Timedelta(days=7), row.time, inclusive="right"
            ).sum(),
        }
        assert dict(shown.loc[row.ref, list(expected)]) == pytest.approx(expected, nan_ok=True)
    assert shown.merchant_frauds_7d.any()
    assert (shown.category.to_numpy() == table.category).all()


@pytest.fixture(scope="module")
def rows_and_features(cards):
    schema = load(str(cards.model)).schema
    rows = read_all(DataFile([cards.path]), schema)[:6000]
    return schema, rows, derive(rows, schema, np.arange(len(rows)))


@settings(max_examples=25)
@given(st.integers(1, 5999), st.integers(0, 1000))
def test_changing_later_rows_and_unknown_labels_changes_no_earlier_feature(
    rows_and_features, cut, seed
):
    schema, rows, features = rows_and_features
    random = np.random.default_rng(seed)
    is_later = np.arange(len(rows)) >= cut
    is_unknown = rows.times + schema.label_delay_s > rows.times[cut - 1]
    shuffled = rows[random.permutation(len(rows))]
    changed = replace(
        rows,
        times=np.where(
            is_later, rows.times[cut - 1] + random.integers(0, DAY, len(rows)), rows.times
        ),
        amounts=np.where(is_later, shuffled.amounts, rows.amounts),
        keys=np.where(is_later[:, None], shuffled.keys, rows.keys),
        labels=rows.labels ^ is_unknown,
    )
    after = derive(changed, schema, np.arange(len(rows)))
    np.testing.assert_array_equal(after[:cut], features[:cut])
    assert not np.array_equal(after[cut:], features[cut:], equal_nan=True)


def test_a_table_in_another_order_gets_the_same_scores(cards, tmp_path):
    table = cards.table.drop_duplicates("time")
    table.to_csv(tmp_path / "sorted.csv", index=False)
    table.sample(frac=1, random_state=0).to_json(
        tmp_path / "mixed.jsonl", orient="records", lines=True
    )
    in_order, mixed = (
        scores_of(tmp_path / name, cards.model) for name in ("sorted.csv", "mixed.jsonl")
    )
    assert mixed.index[0] != in_order.index[0]
    assert mixed.score[in_order.index].to_numpy() == pytest.approx(in_order.score, abs=1e-12)


def test_dates_choose_the_periods_and_rows_before_them_feed_history(cards, tmp_path):
    dates = [
        "--train-from",
        "2025-02-10",
        "--train-until",
        "2025-03-12",
        "--test-until",
        "2025-04-01",
    ]
    run("train", cards.path, *ROLES, *HISTORY, *QUICKLY, *dates, "--out", tmp_path / "model")
    manifest = json.loads((tmp_path / "model/manifest.json").read_text())
    test = manifest["test"]
    assert manifest["data"]["training_rows"] == len(cards.days(40, 70))
    assert test["tp"] + test["fp"] + test["fn"] + test["tn"] == len(cards.days(72, 90))
    [count] = [one for one in manifest["features"] if one["name"] == "card_count_30d"]
    shown = scores_of(cards.path, cards.model, "--show-features")
    assert count["usual"] == shown.card_count_30d[cards.days(40, 70).ref].median()
    assert manifest["format_version"] == 2


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_takes_history(cards, tmp_path, kind):
    data = described(tmp_path, cards.days(0, 25))
    brief = {"dnn": {"epochs": 1}, "dnn-ibm": {"epochs": 1}, "ensemble": {"dnn.epochs": 1}}
    recipe = Recipe(kind, params=brief.get(kind, {}), rule=ThresholdRule("threshold", 0.5))
    model = train_bundle(data, recipe, Destination(tmp_path / "model", keep_rows=True))
    header, *lines = b"".join(scores_as_csv(data, model, show_features=True)).splitlines()
    assert b"merchant_frauds_7d" in header
    assert len({line.split(b",")[1] for line in lines}) > 1


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["hour", "weekday"]),
        ({"ignore": ("weekday",)}, ["hour"]),
        ({"features": ("amount",)}, []),
        ({"features": ("amount", "hour")}, ["hour"]),
        ({"ignore": ("time",), "time": None, "label_delay_s": None}, []),
    ],
)
def test_a_real_date_gives_the_hour_and_the_weekday_without_a_card(
    cards, tmp_path, changes, expected
):
    data = described(tmp_path, cards.days(0, 25), card=None, merchant=None, **changes)
    schema = read_and_split(data, Split()).schema
    assert list(schema.derived_names) == expected


@pytest.mark.parametrize(("role", "other"), [("card", "merchant"), ("merchant", "card")])
def test_either_flag_alone_gives_its_own_features(cards, tmp_path, role, other):
    schema = read_and_split(described(tmp_path, cards.days(0, 25), **{other: None}), Split()).schema
    of_history = schema.derived_names[2:]
    assert len(of_history) > 5
    assert all(role in name and other not in name for name in of_history)


def test_a_row_with_no_card_is_scored_only_if_training_had_such_rows(cards, tmp_path):
    table = cards.days(0, 25).copy()
    table.loc[::50, "card"] = None
    data = described(tmp_path, table)
    with pytest.raises(SetupError, match=r"column card: .* is empty, as it never was"):
        list(scores_as_csv(data, load(str(cards.model))))
    recipe = Recipe("logistic", rule=ThresholdRule("threshold", 0.5))
    train_bundle(data, recipe, Destination(tmp_path / "model"))
    shown = scores_of(data.paths[0], tmp_path / "model", "--show-features")
    assert (shown.card_count_1d.isna().to_numpy() == table.card.isna()).all()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda card: f"{int(card) * 7919 % 10**16:.5E}",
        lambda card: f"{int(card) * 7919 % 10**16}"[:-1] + "0",
    ],
    ids=["in scientific form", "with its last digit lost"],
)
def test_cards_that_a_spreadsheet_has_rounded_are_refused(cards, tmp_path, spoil):
    table = cards.days(0, 25)
    with pytest.raises(SetupError, match=r"column card: .* has been rounded") as caught:
        read_and_split(described(tmp_path, table.assign(card=table.card.map(spoil))), Split())
    assert not re.search(r"\d{12}", str(caught.value))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('a = { measure = "count" }', "a: count needs a window"),
        ('a = { measure = "count", window = "1 month" }', "a window is a length"),
        ('a = { measure = "average", window = "1d" }', "measure: Input should be 'count'"),
        ('a = { measure = "count", windows = "1d" }', "windows is unknown"),
        ('a = { measure = "distinct", window = "1d" }', "need a field"),
        ('a = { measure = "same", field = "fraud", window = "1d" }', "not known at the time"),
        ('a = { measure = "same", field = "town", window = "1d" }', "has no column town"),
        ('a = { ratio = ["amount", "b"] }', "it needs b, which is no numeric feature"),
        ('amount = { measure = "count", window = "1d" }', "both a column and a history feature"),
        ("a = count", "is not TOML"),
    ],
)
def test_a_mistake_in_a_history_file_is_named(cards, tmp_path, line, complaint):
    data = described(tmp_path, cards.days(0, 2), history=f"[features]\n{line}\n")
    with pytest.raises(SetupError, match=complaint):
        read_and_split(data, Split())


def test_what_history_cannot_do_without_is_asked_for(cards, tmp_path):
    train = ["train", cards.path, *ROLES, "--out", tmp_path / "model"]
    assert "--label-delay 7d" in refusal(*train, "--merchant", "merchant")
    assert "see the future" in refusal(*train, "--card", "card", "--split", "random")
    cards.table.drop(columns="fraud").to_csv(tmp_path / "unlabelled.csv", index=False)
    assert "needs labels" in refusal("score", tmp_path / "unlabelled.csv", "--model", cards.model)


@pytest.mark.parametrize("features", ["amount,limit", "limit"])
def test_a_ratio_reads_the_amount_in_a_model_with_no_card(cards, tmp_path, features):
    table = cards.table.assign(limit=lambda rows: 100.0 + rows.index % 7)
    path, model, history = tmp_path / "t.csv", tmp_path / "model", tmp_path / "history.toml"
    table.to_csv(path, index=False)
    history.write_text('[features]\nused = { ratio = ["amount", "limit"] }\n')
    options = ["--features", features, "--history", history, "--out", model]
    run("train", path, *ROLES, *QUICKLY, *options)
    expected = pytest.approx((table.amount / table.limit).tolist())
    assert scores_of(path, model, "--show-features").used.tolist() == expected
    assert decode(table.to_dict("records"), load(str(model)).schema).amounts.tolist() == list(
        table.amount
    )
