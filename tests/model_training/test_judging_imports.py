"""An import is matched with a table by name, and judged on its labels."""

import json
import logging

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fraudcore.errors import SetupError
from tests.support.cards import scores_of
from tests.support.files import Scored
from tests.support.own_models import KINDS, NEVER_EMPTY, ROLES, normalising_network, payments

TABLE = payments()


@pytest.fixture
def imported(tmp_path, command, caplog):
    """Imports a model, or else whatever the arguments name, and returns its card."""
    caplog.set_level(logging.INFO)

    def run(model, *arguments, table=TABLE):
        table.to_csv(tmp_path / "t.csv", index=False)
        if model is not None:
            joblib.dump(model, tmp_path / "own.pkl")
            arguments = (tmp_path / "own.pkl", "--trust-pickle", *arguments)
        options = ["--data", tmp_path / "t.csv", *ROLES, "--out", tmp_path / "m", "--overwrite"]
        return command("model", "import", *arguments, *options)

    return run


def bundles_scores(folder):
    return Scored.of(folder / "t.csv", "--model", folder / "m").scores


def logistic(x):
    return LogisticRegression(max_iter=1000).fit(x, TABLE.fraud)


def test_columns_are_found_by_name_whatever_their_order_in_features(imported, tmp_path, caplog):
    x = TABLE[["risk", "amount"]]
    model = logistic(x)
    card = imported(model, "--features", "amount,risk")
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-9)
    assert "0.5: the default" in card
    assert "up to 2026-02-11 15:40:00" in card
    assert f"{(model.predict(x) * TABLE.fraud).sum()} frauds caught" in caplog.text
    with pytest.raises(SetupError, match="fitted to risk, which --features"):
        imported(model, "--features", "amount,balance")


@pytest.mark.parametrize("order", ["risk,amount,balance", "balance,amount,risk"])
def test_a_model_whose_inputs_were_scaled_by_hand_is_refused(imported, tmp_path, order):
    model = logistic(StandardScaler().fit_transform(TABLE[NEVER_EMPTY].to_numpy()))
    with pytest.raises(SetupError, match="--scaler-file"):
        imported(model, "--features", order)
    assert not (tmp_path / "m").exists()


def test_a_scaler_with_no_names_is_told_its_columns(imported, tmp_path):
    scaler = StandardScaler().fit(TABLE[["balance"]].to_numpy())
    joblib.dump(scaler, tmp_path / "scaler.pkl")
    x = np.c_[TABLE.risk, scaler.transform(TABLE[["balance"]].to_numpy())]
    options = ["--features", "risk,balance", "--scaler-file", tmp_path / "scaler.pkl"]
    with pytest.raises(SetupError, match="--scale"):
        imported(logistic(x), *options)
    imported(logistic(x), *options, "--scale", "balance")
    assert bundles_scores(tmp_path) == pytest.approx(logistic(x).predict_proba(x)[:, 1], abs=1e-9)


def test_a_rule_is_met_on_the_rows_that_the_model_has_not_seen(imported, tmp_path, command):
    is_later = TABLE.booked >= "2026-01-22"
    x = TABLE[NEVER_EMPTY]
    model = xgboost.XGBClassifier(n_jobs=1).fit(x[~is_later], TABLE.fraud[~is_later])
    card = imported(model, "--alerts-per-day", 3)
    assert ("flatter" in card, "In brackets" in card) == (True, False)
    card = imported(model, "--alerts-per-day", 3, "--train-until", "2026-01-22")
    assert "flatter" not in card
    assert "up to 2026-01-21 23:40:00" in card
    threshold = json.loads(command("model", "show", tmp_path / "m", "--json"))["threshold"]
    days = (TABLE.booked.max() - TABLE.booked[is_later].min()).total_seconds() / 86_400
    assert (model.predict_proba(x[is_later])[:, 1] >= threshold["value"]).sum() == int(3 * days)
    with pytest.raises(SetupError, match="threshold chosen on rows up to 2026-02-11"):
        command("evaluate", tmp_path / "t.csv", "--model", tmp_path / "m")


def test_a_number_for_the_end_of_training_counts_the_tables_own_unit(imported):
    model = xgboost.XGBClassifier(n_jobs=1).fit(TABLE[NEVER_EMPTY][:1440], TABLE.fraud[:1440])
    in_days = TABLE.assign(booked=46_023 + TABLE.index // 72)
    card = imported(model, "--time-unit", "days", "--train-until", 46_043, table=in_days)
    assert "up to 2026-01-20" in card


def test_float32s_own_rounding_is_told_from_a_wrong_conversion(imported, tmp_path, caplog):
    """Near five million, float32 holds only halves, and the balances differ by hundreds."""
    own = normalising_network(TABLE, tmp_path, NEVER_EMPTY)
    imported(None, *own.arguments)
    assert "Keras's own float32 rounding" in caplog.text
    assert 1e-5 < np.abs(bundles_scores(tmp_path) - own.predict(TABLE)).max() < 1e-2


@pytest.mark.parametrize(
    "model",
    [
        xgboost.XGBClassifier(n_estimators=9, booster="dart", rate_drop=0.3, n_jobs=1),
        xgboost.XGBClassifier(n_estimators=3, num_parallel_tree=3, scale_pos_weight=3, n_jobs=1),
        lightgbm.LGBMClassifier(n_estimators=9, sigmoid=2.0, verbose=-1, n_jobs=1),
        lightgbm.LGBMClassifier(
            boosting_type="rf", n_estimators=9, subsample=0.5, subsample_freq=1, verbose=-1
        ),
    ],
    ids=["dart", "parallel", "sigmoid", "forest"],
)
def test_a_boosters_other_modes_on_columns_with_no_names(imported, tmp_path, model):
    x = TABLE[["account age", "risk"]].to_numpy()
    imported(model.fit(x, TABLE.fraud), "--features", "account age,risk", "--alert-rate", 0.1)
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-5)


def test_rounding_does_not_build_up_over_many_of_xgboosts_trees(imported, tmp_path):
    x = TABLE[["risk", "amount"]].round(0)
    model = xgboost.XGBClassifier(n_estimators=1500, n_jobs=1).fit(x, TABLE.fraud)
    imported(model, table=TABLE.assign(**x))
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(x)[:, 1], abs=2e-7)


def test_lightgbms_categories_may_be_plain_numbers(imported, tmp_path):
    x = TABLE[["mcc", "risk"]]
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    imported(model.fit(x, TABLE.fraud, categorical_feature=["mcc"]))
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-9)


@pytest.mark.parametrize("kind", ["xgboost-json", "xgboost-ubj", "lightgbm-text"])
def test_a_file_that_is_cut_off_gets_one_line(imported, tmp_path, kind):
    [file] = KINDS[kind](TABLE, tmp_path).arguments
    file.write_bytes(file.read_bytes()[:3000])
    with pytest.raises(SetupError, match="the whole of what save_model wrote"):
        imported(None, file)


def test_what_the_model_cannot_take_is_named(imported):
    with pytest.raises(SetupError, match="account age is sometimes empty"):
        imported(logistic(TABLE[["risk", "account age"]].fillna(0)))
    with pytest.raises(SetupError, match="channel is text"):
        imported(logistic(TABLE[["risk"]].assign(channel=TABLE.channel.factorize()[0])))
    with pytest.raises(SetupError, match="one probability"):
        imported(xgboost.XGBRegressor(n_estimators=2).fit(TABLE[["risk"]], TABLE.fraud))
    with pytest.raises(SetupError, match="--features-of"):
        imported(logistic(TABLE[["risk"]].assign(card_count_1h=1)))


@pytest.mark.parametrize(
    ("values", "message"),
    [(["Web", "web"], "one spelling"), (["4111111111111111", "none"], "card numbers")],
)
def test_categories_that_a_bundle_cannot_hold_are_refused(imported, values, message):
    table = TABLE.assign(channel=np.resize(values, len(TABLE)))
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    with pytest.raises(SetupError, match=message):
        imported(model.fit(table[["channel"]], table.fraud), "--features", "channel", table=table)


def test_categories_that_are_not_ascii_work_unless_xgboost_has_damaged_them(imported, tmp_path):
    table = TABLE.assign(channel=TABLE.channel.replace("post", "café"))
    x = table[["risk", "channel"]].astype({"channel": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1).fit(x, table.fraud)
    imported(model, table=table)
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(x)[:, 1], abs=1e-9)
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True).fit(x, table.fraud)
    with pytest.raises(SetupError, match="not ASCII"):
        imported(model, table=table)


@pytest.mark.parametrize(
    "values", [["a", "b", None], [True, False, None], [True, False, np.nan], [True, False, True]]
)
@pytest.mark.parametrize("is_imputed", [False, True])
def test_a_column_of_objects_is_encoded_as_it_was(imported, tmp_path, values, is_imputed):
    kinds = np.array(values, object)[np.where(TABLE.risk > 1, 2, TABLE.index % 2)]
    table = TABLE.assign(channel=pd.Series(kinds, dtype=object))
    imputers = [SimpleImputer(strategy="most_frequent" if values[2] else "constant")] * is_imputed
    encoder = make_pipeline(*imputers, OneHotEncoder(drop="if_binary"))
    columns = make_column_transformer((encoder, ["channel"]), ("passthrough", ["risk"]))
    model = make_pipeline(columns, LogisticRegression()).fit(table, table.fraud)
    imported(model, table=table)
    assert bundles_scores(tmp_path) == pytest.approx(model.predict_proba(table)[:, 1], abs=1e-9)


@pytest.mark.parametrize(
    ("values", "message"),
    [(4111111111111111 + TABLE.index % 50, "12 or more digits"), (TABLE.fraud * 2, "label away")],
)
def test_a_column_that_train_would_not_take_has_to_be_named(imported, values, message):
    table = TABLE.assign(other=values)
    model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1).fit(table[["risk", "other"]], table.fraud)
    with pytest.raises(SetupError, match=message):
        imported(model, table=table)
    assert "risk, other" in imported(model, "--features", "*,other", table=table)


def test_a_model_with_one_input_scaled_by_hand_is_refused(imported):
    with pytest.raises(SetupError, match="genuine rows"):
        imported(logistic(TABLE[["risk", "amount"]].assign(amount=TABLE.amount / 10)))


def test_the_output_of_score_is_not_taken_for_a_feed(cards, tmp_path, command):
    shown = scores_of(cards.path, cards.model, "--show-features")
    shown.to_csv(tmp_path / "shown.csv", index=False)
    model = LogisticRegression().fit(shown[["card_count_1h"]], cards.table.fraud)
    joblib.dump(model, tmp_path / "own.pkl")
    options = ["--trust-pickle", "--data", tmp_path / "shown.csv", "--out", tmp_path / "m"]
    with pytest.raises(SetupError, match="--features-of"):
        command("model", "import", tmp_path / "own.pkl", *options)
