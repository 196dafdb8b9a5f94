import json
import logging

import pytest

from fraudcore.errors import SetupError
from model_training.report.compare import choose_pairs
from tests.support.processes import Running


def test_the_usual_run_is_five_models_by_three_samplers_and_the_ensemble():
    assert len(choose_pairs([], [], everything=False)) == 5 * 3 + 1
    assert len(choose_pairs([], [], everything=True)) == 11 * 4 - 1


def test_it_resumes_agrees_with_train_and_keeps_text_as_text(table, tmp_path, command, caplog):
    data = tmp_path / "<img src=x>.csv"
    table.rename(columns={"V14": r"$\bad{$"}).to_csv(data, index=False)
    kinds = ["--model", "logistic", "--model", "tree", "--model", "dnn"]
    compare = ["compare", data, *kinds, "--sampler", "smote", "--out", tmp_path / "out"]
    with Running(*compare) as interrupted:
        interrupted.until("3 of 3")
    with caplog.at_level(logging.INFO):
        command(*compare)
    assert caplog.text.count("already done") == 2
    results = json.loads((tmp_path / "out/results.json").read_text())["results"]
    train = ["train", data, "--model", "logistic", "--sampler", "smote", "--folds", 1, "--json"]
    assert results[0].items() >= json.loads(command(*train, "--out", tmp_path / "m")).items()
    assert all(
        r["auprc_interval"][0] <= r["auprc"] <= r["auprc_interval"][1] + 1e-9 for r in results
    )
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;img src=x&gt;.csv" in page
    assert page.count("<img") == page.count('src="data:image/png') == 5


def test_a_model_that_keeps_training_rows_needs_its_flag(data, tmp_path, command):
    train = ["train", data, "--folds", 1, "--out", tmp_path / "m", "--model"]
    for kind in ("knn", "svm"):
        with pytest.raises(SetupError, match="--keep-training-rows"):
            command(*train, kind)
    card = command(*train, "svm", "--set", "kernel=linear", "--set", "max_rows=500")
    assert "Fitted to 500 of 2,400 rows" in card
    assert "alerts per 100,000" in card


@pytest.mark.parametrize("value", ["Infinity", "1e999", "[" * 5000], ids=lambda value: value[:8])
def test_a_setting_that_no_manifest_can_hold_is_refused(data, tmp_path, command, value):
    options = ["--model", "svm", "--keep-training-rows", "--threshold", 0.5]
    with pytest.raises(SetupError, match="--set max_rows"):
        command("train", data, *options, "--set", f"max_rows={value}", "--out", tmp_path / "m")
