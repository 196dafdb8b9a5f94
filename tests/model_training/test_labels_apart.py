"""--labels: each label counts from when it was known, and recent rows are not taken for genuine."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from fraudcore.contract.times import TimeStyle
from fraudcore.errors import SetupError
from fraudcore.files.file import DataFile
from fraudcore.files.labels import read_labels, read_labels_of
from model_training.reading import read_and_split
from model_training.splitting import Split
from models.bundle import load
from tests.support.cards import DELAY, scores_of
from tests.support.processes import refusal, run

ROLES = {"id": "ref", "time": "time", "amount": "amount", "label_delay_s": DELAY.total_seconds()}


@pytest.fixture
def unlabelled(cards, tmp_path):
    cards.table.drop(columns="fraud").to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def chargebacks(rows):
    frauds = rows[rows.fraud == 1]
    known_ats = pd.to_datetime(frauds.time) + DELAY
    return pd.DataFrame({"transaction_id": frauds.ref, "fraud": True, "known_at": known_ats})


def saved(labels, folder):
    labels.to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


def test_labels_apart_give_the_scores_of_a_label_column(cards, unlabelled, tmp_path):
    for labels in (chargebacks(cards.table), chargebacks(cards.table).drop(columns="known_at")):
        scores = scores_of(unlabelled, cards.model, "--labels", saved(labels, tmp_path))
        assert scores.score.equals(cards.scores.score)


def test_a_number_in_known_at_counts_the_tables_unit(cards, tmp_path):
    def in_ms(dates):
        return (pd.to_datetime(dates) - pd.Timestamp(0)) // pd.Timedelta("1ms")

    def in_days(dates):
        return (pd.to_datetime(dates) - pd.Timestamp("1899-12-30")) / pd.Timedelta("1D")

    def scores(counted, known_ats, unit):
        rows = cards.table.drop(columns="fraud").assign(time=counted(cards.table.time))
        rows.to_csv(tmp_path / "rows.csv", index=False)
        options = ["--labels", saved(labels.assign(known_at=known_ats), tmp_path)]
        return scores_of(tmp_path / "rows.csv", cards.model, *options, "--time-unit", unit).score

    labels = chargebacks(cards.table)
    assert scores(in_ms, in_ms(labels.known_at), "ms").equals(cards.scores.score)
    from_dates = scores(in_days, labels.known_at, "days")
    assert scores(in_days, in_days(labels.known_at), "days").equals(from_dates)


@pytest.mark.parametrize(("first", "how"), [(0, "over a day before"), (4e9, "years after")])
def test_labels_on_another_clock_are_refused(cards, unlabelled, tmp_path, first, how):
    labels = chargebacks(cards.table).assign(known_at=lambda rows: first + rows.index)
    options = ["--model", cards.model, "--labels", saved(labels, tmp_path)]
    assert f"dated {how} their transactions" in refusal("score", unlabelled, *options)


def test_todays_labels_suit_an_old_table_unless_history_counts_them(cards, tmp_path):
    rows = cards.table.assign(time=pd.to_datetime(cards.table.time) - pd.DateOffset(years=8))
    rows.to_csv(tmp_path / "whole.csv", index=False)
    rows.drop(columns="fraud").to_csv(tmp_path / "rows.csv", index=False)
    roles = ["--id", "ref", "--time", "time", "--features", "amount", "--label-delay", "7d"]
    roles += ["--label", "fraud"]
    run("train", tmp_path / "whole.csv", *roles, "--model", "logistic", "--out", tmp_path / "m")

    def evaluating(model, known_at):
        labels = saved(chargebacks(rows).assign(known_at=known_at), tmp_path)
        options = ["--labels", labels, "--label-delay", "7d", "--model", model]
        return ["evaluate", tmp_path / "rows.csv", *options]

    today = pd.Timestamp.now()
    run(*evaluating(tmp_path / "m", today))
    assert "years after" in refusal(*evaluating(tmp_path / "m", today + pd.DateOffset(years=1)))
    assert "years after" in refusal(*evaluating(cards.model, today))


def test_a_date_with_its_hour_is_not_taken_for_seconds(tmp_path):
    labels = pd.DataFrame({"transaction_id": ["a"], "fraud": 1, "known_at": 2026013109})
    file = DataFile([saved(labels, tmp_path)])
    with pytest.raises(SetupError, match="may be a date or seconds"):
        read_labels(file)
    [label] = read_labels(replace(file, time_style=TimeStyle(format="%Y%m%d%H")))
    assert label.known_at == pd.Timestamp("2026-01-31 09:00").timestamp()


def test_labels_need_not_have_the_tables_run_of_digits(cards, tmp_path):
    times = pd.to_datetime(cards.table.time).dt.strftime("%Y%m%d%H%M%S")
    cards.table.assign(time=times).to_csv(tmp_path / "rows.csv", index=False)
    labels = pd.DataFrame({"transaction_id": ["a"], "fraud": 1, "known_at": 20261125})
    table = DataFile([tmp_path / "rows.csv"], labels=saved(labels, tmp_path))
    [label] = read_labels_of(table, load(str(cards.model)).schema)
    assert label.known_at == pd.Timestamp("2026-11-25 23:59:59").timestamp()


def test_a_label_counts_only_while_it_stands(cards, unlabelled, tmp_path):
    rows = cards.table[cards.table.merchant == cards.table.merchant.mode()[0]]
    rows = rows[pd.to_datetime(rows.time).diff() > pd.Timedelta(minutes=5)].iloc[:8]
    ref, times = rows.ref.iloc[0], rows.time.tolist()
    labels = [
        (ref, "fraud", "2001-01-01 10:00:00", "review"),  # It cannot count before its transaction.
        (ref, "genuine", times[2], "review"),
        (ref, "fraud", times[4], "chargeback"),
        (ref, "genuine", times[5], "review"),
    ]
    table = pd.DataFrame(labels, columns=["transaction_id", "fraud", "known_at", "source"])
    options = ["--labels", saved(table, tmp_path), "--show-features"]
    counts = scores_of(unlabelled, cards.model, *options).merchant_frauds_30d
    assert counts[rows.ref].tolist() == [0, 1, 1, 0, 0, 1, 1, 1]


def test_recent_rows_are_left_out_and_training_knows_no_later_label(cards, unlabelled, tmp_path):
    labels = chargebacks(cards.days(0, 70)).assign(source="chargeback")
    end = labels.known_at.max()
    late = labels.transaction_id.iloc[0]
    labels.loc[labels.transaction_id == late, "known_at"] = end
    labels.loc[-1] = ["t-0", False, end + 10 * DELAY, "review"]
    labels.loc[-2] = ["a mistyped year", True, end + pd.Timedelta(days=365), "chargeback"]
    data = DataFile([unlabelled], labels=saved(labels, tmp_path), card="card", **ROLES)
    table = read_and_split(data, Split())
    assert 0 <= (end - DELAY).timestamp() - table.test.times.max() < 3600
    frauds = set(cards.table.query("fraud == 1").ref)
    training, test = table.training, table.test
    assert set(training.ids[training.frauds]) == (frauds & set(training.ids)) - {late}
    assert set(test.ids[test.frauds]) == frauds & set(test.ids)


def test_evaluate_leaves_recent_rows_out_and_train_asks_for_the_delay(cards, unlabelled, tmp_path):
    labels = chargebacks(cards.days(0, 92))
    options = [unlabelled, "--labels", saved(labels, tmp_path)]
    judged = json.loads(run("evaluate", *options, "--model", cards.model, "--json").stdout)
    until = (labels.known_at.nlargest(3).min() - DELAY + pd.Timedelta(seconds=1)).isoformat()
    in_a_column = run(
        "evaluate", cards.path, "--model", cards.model, "--json", "--test-until", until
    )
    assert judged == json.loads(in_a_column.stdout)
    train = ["train", *options, "--time", "time", "--out", tmp_path / "model"]
    assert "see --id" in refusal(*train)
    assert "--label-delay" in refusal(*train, "--id", "ref")


def test_labels_that_would_pass_frauds_off_as_genuine_need_the_users_word(cards, tmp_path):
    def train(rows, labels, *options):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        words = ["train", tmp_path / "rows.csv", "--labels", saved(labels, tmp_path), "--id", "ref"]
        words += ["--model", "tree", "--threshold", 0.5, "--out", tmp_path / "model", "--overwrite"]
        return [*words, *options]

    rows = cards.table[["ref", "time", "amount"]]
    labels = chargebacks(cards.table)
    by_time = ["--time", "time", "--label-delay", "7d"]
    of_verdicts = train(rows, labels.assign(source="review"), *by_time)
    assert "has only verdicts" in refusal(*of_verdicts)
    run(*of_verdicts, "--unlabelled-are-genuine")

    untimed = train(rows.drop(columns="time"), labels, "--split", "stratified")
    assert "With no times" in refusal(*untimed)
    assert "count as genuine" in run(*untimed, "--unlabelled-are-genuine").stderr

    of_every_row = pd.DataFrame({"transaction_id": rows.ref, "fraud": cards.table.fraud})
    run(*train(rows.drop(columns="time"), of_every_row, "--label-delay", "7d"))


def test_a_day_counts_from_its_end_whatever_the_other_rows_have(tmp_path):
    times = [
        "2025-03-25",
        "2025-03-25 00:00:00",
        "2025-03-25T00:00:00+00:00",
        "2025-03-25 10:00",
        "",
    ]
    path = saved(pd.DataFrame({"transaction_id": "a", "fraud": 1, "known_at": times}), tmp_path)
    midnight = pd.Timestamp("2025-03-25").timestamp()
    after = [label.known_at - midnight for label in read_labels(DataFile([path]))]
    assert after == pytest.approx([86_399, 86_399, 0, 36_000, float("nan")], nan_ok=True)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        ("a,maybe,2025-01-01", "line 2, column fraud"),
        ("a,,2025-01-01", "line 2, column fraud"),
        ("a,1,2025-01-01\nb,1,soon", "line 3, column known_at"),
        ("a,1,01/02/2025", "--date-order"),
        ("1.23457E+15,1,2025-01-01", "has been rounded"),
        (",1,2025-01-01", "is no id"),
    ],
)
def test_a_doubtful_label_is_refused_by_its_place(rows, complaint, tmp_path):
    (tmp_path / "labels.csv").write_text(f"transaction_id,fraud,known_at\n{rows}\n")
    with pytest.raises(SetupError, match=complaint):
        read_labels(DataFile([tmp_path / "labels.csv"]))
