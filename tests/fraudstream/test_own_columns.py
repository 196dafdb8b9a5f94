"""A team's own export, from `train` to alerts on real Kafka."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

from tests.support.files import Scored, row_of
from tests.support.processes import run

SAMPLES = {
    "paysim-sample.csv": "--label isFraud --time step --amount amount",
    "sparkov-sample.csv": "--label is_fraud --time trans_date_trans_time --amount amt",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_other_peoples_files_give_the_alerts_of_score(site, real_data, tmp_path, name):
    file, model = real_data / name, ["--model", tmp_path / "model"]
    run("train", file, *SAMPLES[name].split(), "--set", "n_estimators=20", "--out", model[1])
    offline = Scored.of(file, *model)
    site.worker(*model)
    site.run("replay", file, *model, "--rate", "max")
    site.wait_until_committed()
    scores = {row_of(score["transaction_id"]): score["score"] for score in site.values("scores")}
    assert scores == dict(enumerate(offline.scores))
    assert {row_of(alert["transaction_id"]) for alert in site.values("alerts")} == offline.alerts
    assert offline.alerts
    private = {"cc_num", "first", "last", "street", "nameOrig", "nameDest", "isFraud", "is_fraud"}
    assert private.isdisjoint(site.values("transactions")[0])


def test_own_ids_empty_cells_unseen_categories_and_carried_fields(site, tmp_path):
    random, count = np.random.default_rng(0), 600
    age = np.where(random.random(count) < 0.1, np.nan, random.normal(40, 9, count))
    export = pd.DataFrame(
        {
            "Ref": ['=1+"1"', *(f"{10**24 + row}" for row in range(1, count))],
            "Booked": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.permutation(count), "h"),
            "Card": [f"0{4111111111111111111 + row}" for row in range(count)],
            "Age": age,
            "Channel": random.choice(["web", "shop", ""], count),
            "Sum": random.uniform(1, 99, count).round(2),
            "Bad": np.where(np.isnan(age), "yes", "no"),  # so that only emptiness gives it away
        }
    )
    export.to_csv(tmp_path / "past.csv", index=False)
    flags = ["--label", "bad", "--time", "booked", "--amount", "sum", "--id", "ref"]
    flags += ["--features", "*,age"]
    done = run("train", tmp_path / "past.csv", *flags, "--model", "tree", "--out", tmp_path / "m")
    assert "12 or more digits: Card" in done.stderr
    assert "4111111" not in (tmp_path / "m/manifest.json").read_text()

    today, model = tmp_path / "today.parquet", ["--model", tmp_path / "m"]
    export.drop(columns="Bad").replace({"Channel": {"shop": "app"}}).to_parquet(today)
    scored = list(csv.DictReader(run("score", today, *model).stdout.splitlines()))
    assert [row["id"] for row in scored] == ["'" + export.Ref[0], *export.Ref[1:]]
    assert [row["alert"] == "1" for row in scored] == np.isnan(age).tolist()

    site.worker(*model, "--carry", "Card")
    site.run("replay", today, *model, "--rate", "max", "--carry", "Card")
    site.produce([json.dumps({"Ref": "no sum", "Sum": None})])
    site.wait_until_committed()
    assert {score["transaction_id"] for score in site.values("scores")} == set(export.Ref)
    alerts = site.values("alerts")
    assert {(a["transaction_id"], a["carried"]["Card"], a["transaction_time"]) for a in alerts} == {
        (row.Ref, 16 * "*" + row.Card[-4:], str(row.Booked))
        for row in export[export.Bad == "yes"].itertuples()
    }
    usual = pytest.approx(np.nanmedian(age), abs=1)
    reason = {"feature": "Age", "value": None, "contribution": 1.0, "usual": usual, "meaning": None}
    assert alerts[0]["reasons"] == [reason]
    assert "Field Age is absent" in site.run("dead-letters").stdout
    assert site.values("labels") == []


def test_without_a_time_column_row_numbers_tell_training_rows_apart(site, table, tmp_path):
    table.drop(columns="Time").to_csv(tmp_path / "rows.csv", index=False)
    run("train", tmp_path / "rows.csv", "--model", "logistic", "--out", tmp_path / "m")
    site.worker("--model", tmp_path / "m")
    site.run("replay", tmp_path / "rows.csv", "--model", tmp_path / "m", "--rate", "max")
    site.wait_until_committed()
    alerts = site.values("alerts")
    assert alerts[0]["model"]["last_training_time"] == 3199
    for message in alerts + site.values("labels"):
        assert message["transaction_time"] == row_of(message["transaction_id"])
