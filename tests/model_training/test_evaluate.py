import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score

from fraudcore.errors import SetupError
from model_training.evaluation import _Ranking
from model_training.judging.figures import card_precision
from tests.support.cards import scores_of
from tests.support.files import Scored
from tests.support.own_models import ROLES, payments
from tests.support.processes import run

TABLE = payments(6000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    TABLE.to_csv(folder / "t.csv", index=False)
    train = ["train", folder / "t.csv", *ROLES, "--model", "logistic", "--threshold", 0.3]
    dates = ["--train-from", "2026-01-10", "--train-until"]
    run(*train, *dates, "2026-02-01", "--category", "mcc", "--out", folder / "good")
    run(*train, *dates, "2026-02-15", "--features", "risk", "--out", folder / "<b>$poor")
    return folder


@pytest.fixture
def evaluate(folder, command, monkeypatch):
    monkeypatch.chdir(folder)
    return lambda *options, data="t.csv": json.loads(command("evaluate", data, "--json", *options))


def test_its_figures_are_those_of_the_rows_that_neither_bundle_has_seen(evaluate):
    result = evaluate("--model", "good", "--model", "<b>$poor")
    later = TABLE[TABLE.booked >= "2026-02-15"]
    assert (result["rows"], result["rows_kept_out"]) == (len(later), len(TABLE) - len(later))
    scores = [
        np.array(Scored.of("t.csv", "--model", one["model"]).scores)[later.index]
        for one in result["models"]
    ]
    for figures, own, other in zip(result["models"], scores, scores[::-1], strict=True):
        caught = later[(own >= 0.3) & (later.fraud == 1)]
        assert figures["auprc"] == pytest.approx(average_precision_score(later.fraud, own))
        assert (figures["tp"], figures["fp"]) == (len(caught), (own >= 0.3).sum() - len(caught))
        assert figures["value_caught"] == pytest.approx(caught.amount.sum())
        assert figures["alerts_per_day"] == pytest.approx(72 * (own >= 0.3).mean(), rel=0.001)
        assert figures["only_it_caught"] == later.fraud[(own >= 0.3) & (other < 0.3)].sum()
    [difference] = result["differences"]
    assert difference["interval"][0] < difference["auprc"] < difference["interval"][1] < 0
    assert difference["is_real"]


def test_a_bundle_cannot_be_told_from_its_copy(evaluate, folder, tmp_path):
    shutil.copytree(folder / "good", tmp_path / "copy")
    [difference] = evaluate("--model", "good", "--model", tmp_path / "copy")["differences"]
    assert (difference["interval"], difference["is_real"]) == ([0, 0], False)


def test_dates_choose_any_period_but_the_training_one(evaluate):
    around = evaluate("--model", "good", "--test-until", "2026-02-03")
    [figures] = around["models"]
    assert around["rows"] == 72 * (9 + 2)
    assert figures["alerts_per_day"] == pytest.approx(
        (figures["tp"] + figures["fp"]) / 11, rel=0.01
    )
    with pytest.raises(SetupError, match="trained on rows up to 2026-01-31 23:40:00"):
        evaluate("--model", "good", "--test-from", "2026-01-12", "--test-until", "2026-01-20")


@pytest.mark.parametrize(
    ("times", "style"),
    [
        (TABLE.index // 3, ["--time-unit", "hours"]),
        (46_023 + TABLE.index // 72, ["--time-unit", "days"]),
        (20_000_000 + TABLE.index, ["--time-unit", "ms"]),
        (TABLE.booked.dt.strftime("%y%m%d"), ["--time-format", "%y%m%d"]),
        (TABLE.booked.dt.strftime("%Y%m%d%H%M%S"), []),
    ],
)
def test_a_number_for_a_date_is_read_as_the_tables_times_are(command, tmp_path, times, style):
    data, model = tmp_path / "t.csv", tmp_path / "m"
    TABLE.assign(booked=times).to_csv(data, index=False)
    options = [*ROLES, *style, "--model", "logistic", "--out", model]
    command("train", data, *options, "--train-from", times[720], "--train-until", times[3600])
    manifest = json.loads(command("model", "show", model, "--json"))
    assert manifest["data"]["training_rows"] == 3600 - 720
    period = ["--test-from", times[4320], "--test-until", times[5760]]
    judged = json.loads(command("evaluate", data, "--model", model, *period, "--json"))
    assert judged["rows"] == 5760 - 4320


def test_a_bundles_unit_does_not_reach_a_table_of_dates(evaluate, command, tmp_path):
    epochs = TABLE.booked.map(lambda moment: int(moment.timestamp()))
    TABLE.assign(booked=1000 * epochs)[:3000].to_csv(tmp_path / "ms.csv", index=False)
    options = [*ROLES, "--time-unit", "ms", "--model", "logistic", "--out", tmp_path / "m"]
    command("train", tmp_path / "ms.csv", *options)
    assert evaluate("--model", tmp_path / "m", "--test-from", epochs[5000])["rows"] == 1000


def test_features_on_another_scale_are_named(evaluate, tmp_path):
    TABLE.assign(amount=100 * TABLE.amount).to_csv(tmp_path / "cents.csv", index=False)
    [warning] = evaluate("--model", "good", data=tmp_path / "cents.csv")["warnings"]
    assert "Most values of amount lie far" in warning


def test_a_table_with_no_times_is_judged_whole_with_a_warning(evaluate, table, tmp_path):
    other_scale = table.drop(columns="Time").assign(Amount=table.Amount + 9000)
    other_scale.to_csv(tmp_path / "other.csv", index=False)
    result = evaluate(data=tmp_path / "other.csv")
    assert (result["rows"], result["models"][0]["alerts_per_day"]) == (len(table), None)
    assert "may have learned" in result["warnings"][0]
    assert "Most values of Amount lie far" in result["warnings"][1]


def test_the_table_and_the_page_keep_a_name_as_text(folder, command, tmp_path):
    models = ["--model", folder / "good", "--model", folder / "<b>$poor"]
    table = command("evaluate", folder / "t.csv", *models, "--out", tmp_path)
    assert f"So {folder / 'good'} is better." in table
    page = (tmp_path / "evaluation.html").read_text()
    assert "<b>" not in page
    assert page.count('src="data:image/png') == 1


def test_a_bundle_with_history_gets_the_figures_of_its_own_test(cards, command):
    result = json.loads(command("evaluate", cards.path, "--model", cards.model, "--json"))
    [figures] = result["models"]
    test = json.loads(command("model", "show", cards.model, "--json"))["test"]
    assert (figures["tp"], figures["fn"]) == (test["tp"], test["fn"])
    assert figures["auprc"] == pytest.approx(test["auprc"], abs=0.001)
    assert figures["card_precision"] > 0


def test_a_card_that_has_been_caught_is_not_checked_again():
    days, cards = np.array([0, 0, 0, 0, 1, 1, 1]), np.array([1, 1, 2, 3, 1, 2, 3])
    scores = np.array([0.9, 0.0, 0.8, 0.1, 0.9, 0.2, 0.3])
    frauds = np.array([0, 1, 0, 1, 1, 0, 0], bool)
    assert card_precision(days * 86_400.0, cards, scores, frauds, 2) == (1 / 2 + 0) / 2


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans(), st.integers(0, 3))))
def test_a_resample_has_scikit_learns_average_precision(rows):
    scores, frauds, weights = map(np.array, zip(*rows, (3, True, 1), strict=True))
    drawn = weights > 0
    expected = average_precision_score(frauds[drawn], scores[drawn], sample_weight=weights[drawn])
    assert _Ranking(scores, frauds).auprc(weights) == pytest.approx(expected)


@pytest.mark.parametrize("alert", [0, 1])
def test_any_transaction_can_be_explained(cards, command, alert):
    shown = scores_of(cards.path, cards.model, "--show-features")
    row = shown[shown.alert == alert].iloc[-1]
    text = command("score", cards.path, "--model", cards.model, "--explain", row.name)
    lines = {words[0]: words[1:] for words in map(str.split, text.splitlines()) if words}
    assert float(lines["Score"][0]) == pytest.approx(row.score, rel=1e-5)
    assert (lines["Threshold"], lines["Alert"][0]) == (["0.05"], "yes" if alert else "no,")
    assert float(lines["card_mean_30d"][0]) == pytest.approx(row.card_mean_30d)
    assert lines["category"][0] == row.category
    assert all(float(lines[name.strip(",")][-1]) > 0 for name in lines["Reasons"] if name != "none")
    with pytest.raises(SetupError, match="has the id nobody"):
        command("score", cards.path, "--model", cards.model, "--explain", "nobody")
