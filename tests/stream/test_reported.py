"""What an alert shows of its transaction, and what a worker says of values that tell it nothing."""

import json
from decimal import Decimal

import numpy as np
import orjson
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudcore.contract.schema import Schema
from fraudcore.contract.times import TimeStyle
from models.bundle import load
from stream import reported
from stream.decode.decoder import Decoder
from stream.ops.gaps import GapWatch
from tests.support.processes import run
from tests.support.records import decode

CARD = "4111111111111111"
MASKED = "************1111"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (CARD, MASKED),
        (int(CARD), MASKED),
        ("c-7", "c-7"),
        (12, 12),
        (2**60, str(2**60)),
        ({}, None),
    ],
)
def test_a_nested_value_is_carried_and_a_card_number_is_masked(value, shown):
    batch = decode([{"a": 1, "payer": {"ref": value}}], Schema(("a",)), carry=["payer.ref"])
    assert reported.carried(batch, "payer.ref")[0] == shown


def test_a_security_code_is_not_carried_but_the_result_of_its_check_is():
    fields = {"cvv": "123", "cvv_result": "M"}
    batch = decode([{"a": 1, **fields}], Schema(("a",)), carry=list(fields))
    assert [reported.carried(batch, name) for name in fields] == [[None], ["M"]]


def test_a_reason_shows_no_code_and_no_card_number():
    schema = Schema(("enteredCVV", "shop", "risk", "cvv_match"), categories={"shop": ("a",)})
    batch = decode([{"enteredCVV": 987, "shop": CARD, "risk": int(CARD), "cvv_match": 1}], schema)
    assert reported.features(batch, np.zeros(4, int), np.arange(4)) == [None, MASKED, MASKED, 1]


@pytest.mark.parametrize(
    ("name", "style", "fields"),
    [
        ("t", TimeStyle(unit="days"), {"t": 45352.5}),
        ("t", TimeStyle(unit="days"), {"t": "2024-03-01 12:00:00"}),
        ("t", TimeStyle(format="%Y%m%d%H%M%S"), {"t": 20240301120000}),
        ("day,clock", TimeStyle(order="dmy"), {"day": "01/03/2024", "clock": "12:00"}),
    ],
)
def test_a_time_that_only_the_bundle_explains_becomes_a_date(name, style, fields):
    batch = decode([fields | {"a": 1}], Schema(("a",), time=name, time_style=style))
    assert reported.times(batch)[0] == "2024-03-01 12:00:00"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gaps")
    random = np.random.default_rng(0)
    table = {
        "shop": random.choice(["bus", "bread"], 600),
        "age": np.where(random.random(600) < 0.2, np.nan, random.normal(40, 9, 600)),
        "Class": random.random(600) < 0.2,
    }
    pd.DataFrame(table).to_csv(folder / "past.csv", index=False)
    run("train", folder / "past.csv", "--model", "tree", "--threshold", 0.5, "--out", folder / "m")
    return folder


def test_score_says_when_values_are_unseen_or_empty_far_more_often_than_in_training(folder):
    assert run("score", folder / "past.csv", "--model", folder / "m").stderr == ""
    pd.read_csv(folder / "past.csv").assign(shop="BUS-1", age=None).to_csv(folder / "new.csv")
    said = run("score", folder / "new.csv", "--model", folder / "m").stderr
    assert "shop is a category that the model has not seen in 100%" in said
    assert "age is empty in 100%" in said


def test_score_says_when_numbers_are_on_another_scale(table, scored, tmp_path):
    assert run("score", scored.path).stderr == ""
    table.assign(Amount=table.Amount * 100 + 300).to_csv(tmp_path / "cents.csv", index=False)
    assert "values of Amount lie far" in run("score", tmp_path / "cents.csv").stderr


def test_a_worker_counts_gaps_and_warns_while_they_are_far_above_training(folder, caplog):
    model = load(str(folder / "m"))
    watch = GapWatch(model)
    wanted = Decoder(model.schema, carry=["card.id"]).wanted
    usual = json.loads(pd.read_csv(folder / "past.csv").to_json(orient="records"))

    def note(rows):
        watch.note(decode(rows, model.schema, carry=["card.id"]), model, wanted)
        return [gap.feature for gap in watch.far_above_training]

    assert note(usual) == []
    assert caplog.messages == ["Alerts will lack card.id: the latest transactions have no card.id."]
    assert note([row | {"shop": "new"} for row in usual]) == ["shop"]
    assert "shop is a category that the model has not seen" in caplog.messages[-1]
    assert [note(usual) for _ in range(10)][-1] == []
    empties = sum(row["age"] is None for row in usual)
    assert watch.totals == {("shop", "unseen"): 600, ("age", "empty"): 12 * empties}


def test_a_worker_says_when_numbers_are_on_another_scale(table, caplog):
    model = load("shipped:forest")
    wanted = Decoder(model.schema).wanted
    for rows, warnings in ((table, 0), (table.assign(Amount=100 * table.Amount + 300), 1)):
        GapWatch(model).note(decode(rows[:300].to_dict("records"), model.schema), model, wanted)
        assert caplog.text.count("values of Amount lie far") == warnings


def test_no_value_that_is_only_reported_costs_the_alert():
    schema = Schema(("a",), time="t", time_style=TimeStyle(order="dmy"))
    batch = decode([{"a": 1, "t": "17/03/2024 10:00 +2500", "Amount": CARD}], schema, carry=["x"])
    batch.fields["x"][0] = Decimal("1e9000")
    assert reported.times(batch)[0] == "17/03/2024 10:00 +2500"
    assert (reported.amounts(batch)[0], reported.carried(batch, "x")[0]) == (None, None)


DATE_PIECES = "2024 03 1 31 99 0 - / . : T Z + +02 GMT CET PM Mar Fri ( ) e \ud800 ٣"
odd_values = (
    st.lists(st.sampled_from([" ", *DATE_PIECES.split()]), max_size=14).map("".join)
    | st.floats()
    | st.integers()
    | st.sampled_from([None, True, [], {"a": 1}, 10**400])
)
STYLES = [TimeStyle(), TimeStyle(order="dmy"), TimeStyle(unit="days"), TimeStyle("%Y%m%d%z")]


@settings(max_examples=300)
@given(odd_values, st.sampled_from(STYLES))
def test_whatever_a_reported_field_holds_can_be_written(value, style):
    schema = Schema(("a",), time="t", amount="t", time_style=style)
    batch = decode([{"a": 1, "t": value}], schema, carry=["t"])
    shown = [reported.times(batch)[0], reported.amounts(batch)[0], reported.carried(batch, "t")[0]]
    assert orjson.loads(orjson.dumps(shown)) == shown
