"""From alerts, through verdicts and chargebacks, to the next model."""

import json
import shlex

import pandas as pd
import pytest
from playwright.sync_api import expect

from fraudcore.contract.labels import LONGEST_NOTE
from models.bundle import load
from tests.support.browser import press_when_ready, send_label, shows, sit_down, start_dashboard
from tests.support.cards import DELAY, CardData, scores_of, send
from tests.support.own_models import ROLES, payments
from tests.support.processes import run, wait_for
from tests.support.records import fraud, transaction


def write_chargebacks(path, rows):
    frauds = rows[rows.fraud == 1]
    known_ats = pd.to_datetime(frauds.time) + DELAY
    table = pd.DataFrame({"transaction_id": frauds.ref, "fraud": 1, "known_at": known_ats})
    table.to_csv(path, index=False)
    return path


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def review_alerts(page, ids, key):
    """Finds each in the list, opens its case, and gives a verdict on it alone."""
    for id_ in ids:
        page.click("#show-overview")
        page.fill("#search", id_)
        expect(page.locator("#rows .id")).to_have_text([id_])
        page.click("#rows .id")
        page.get_by_text("Open its case").click()
        page.locator("article").get_by_text(id_, exact=True).click()
        press_when_ready(page, key)
        expect(page.locator("#saved")).to_contain_text(f"Saved: {id_} as")


def test_the_whole_loop_from_alerts_to_a_swap(page, site, cards, tmp_path):
    live = CardData.make(tmp_path, cards.days(0, 30), "--name", "old").model
    worker = site.worker("--model", live)
    dashboard = start_dashboard(site, "--review", "--analyst", "first")

    def feed(rows):
        send(site, rows, labels=False)
        site.wait_until_committed()

    def take_chargebacks(rows):
        site.run("labels", "import", write_chargebacks(tmp_path / "cb.csv", rows), "--model", live)

    def export(name, *options):
        printed = site.run("export", "--model", live, "--out", tmp_path / name, *options).stdout
        files = [tmp_path / name / f"{table}.jsonl" for table in ("transactions", "labels")]
        return *files, shlex.split(printed)[1:]

    early, middle, late = cards.days(30, 60), cards.days(60, 80), cards.days(80, 94)
    feed(early)
    sit_down(page, dashboard, "first")
    alerted = early[early.ref.isin([alert["transaction_id"] for alert in site.values("alerts")])]
    by_verdict = alerted.query("fraud == 1").ref[-4:]
    review_alerts(page, by_verdict, "x")
    review_alerts(page, alerted.query("fraud == 0").ref[-2:], "v")
    take_chargebacks(early[~early.ref.isin(by_verdict)])
    feed(middle)

    # Verdicts and chargebacks have reached the workers just as the export has them.
    transactions, labels, _ = export("first")
    offline = scores_of(transactions, live, "--labels", labels).score
    streamed = pd.DataFrame(site.values("scores")).set_index("transaction_id").score
    assert (streamed[middle.ref] - offline[middle.ref]).abs().max() < 1e-12
    without_verdicts = scores_of(transactions, live, "--labels", tmp_path / "cb.csv").score
    assert (without_verdicts[middle.ref] != offline[middle.ref]).any()

    take_chargebacks(middle)
    transactions, labels, train = export("second")
    frauds = {one["transaction_id"] for one in lines_of(labels) if one["fraud"]}
    assert frauds == set(cards.days(30, 80).query("fraud == 1").ref)
    run(*train, "--model", "boosting", "--name", "new")
    new = tmp_path / "second/model"

    assert worker.stop() == 0
    worker = site.worker("--model", live, "--shadow", new)
    feed(late)
    take_chargebacks(late)
    transactions, labels, _ = export("third")
    models = ["--model", live, "--model", new, "--test-from", late.time.min()]
    judged = json.loads(run("evaluate", transactions, "--labels", labels, *models, "--json").stdout)
    old_figures, new_figures = judged["models"]
    assert new_figures["auprc"] > old_figures["auprc"]

    page.click("#show-overview")
    late_frauds = set(late.query("fraud == 1").ref)
    caught = [
        len(late_frauds & {alert["transaction_id"] for alert in site.values(topic)})
        for topic in ("alerts", "shadow-alerts")
    ]
    row = page.locator(".comparison tr", has_text="Frauds caught").locator("td")
    expect(row).to_have_text(list(map(str, caught)))

    live.rename(tmp_path / "retired")
    new.rename(live)
    worker.until("Switched to model new")
    shows(page, model="new")
    feed(cards.days(94, 100))
    scored_by = {one["transaction_id"]: one["model"]["hash"] for one in site.values("scores")}
    assert {scored_by[id_] for id_ in cards.days(94, 100).ref} == {load(str(live)).hash}


def test_an_import_fills_labels_in_lists_the_unmatched_and_can_be_repeated(site, cards, tmp_path):
    site.worker("--model", cards.model)
    rows = cards.days(0, 20)
    send(site, rows, labels=False)
    site.wait_until_committed()
    alerted = site.values("alerts")[0]
    quiet = rows[~rows.ref.isin([one["transaction_id"] for one in site.values("alerts")])].iloc[0]
    site.delete("transactions")
    site.create("transactions", partitions=12)
    send(site, rows[rows.ref == quiet.ref], labels=False)
    file = tmp_path / "chargebacks.csv"
    lines = ["Reference;Reported;Merchant;Amount", f"{alerted['transaction_id']};25/03/2025;;"]
    lines += [f" {quiet.ref} ;26/03/2025;;", "gone;27/03/2025;Café;1.234,50", "Total;;;1.234,50"]
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    command = ["labels", "import", file, "--id", "reference"]
    for mend in (["--all-fraud"], ["--known-at", "reported"], ["--model", cards.model]):
        assert mend[0] in site.refusal(*command)
        command += mend
    assert "Would be sent: 2." in site.run(*command, "--dry-run", "--only-matched").stderr
    assert "Would be sent: 3." in site.run(*command, "--dry-run").stderr
    assert site.run(*command).stdout == f"{file}, line 4: no match for gone\n"
    assert "Sent: 0." in site.run(*command).stderr

    labels = sorted(site.values("labels"), key=lambda label: label["known_at"])
    assert [(label["merchant"], label["amount"]) for label in labels] == [
        (alerted["merchant"], alerted["amount"]),
        (quiet.merchant, quiet.amount),
        ("Café", 1234.5),
    ]
    assert labels[0]["known_at"] == "2025-03-25T23:59:59+00:00"
    assert site.setting("labels", "retention.ms") == str(400 * 86_400_000)


def test_a_file_that_matches_nothing_is_sent_only_by_force(site, tmp_path):
    site.create("labels", config={"retention.ms": "86400000"})
    (tmp_path / "wrong.csv").write_text("transaction_id,fraud\nx,yes\n")
    assert "nothing was sent" in site.refusal("labels", "import", tmp_path / "wrong.csv")
    assert site.values("labels") == []
    site.run("labels", "import", tmp_path / "wrong.csv", "--force")
    assert [label["source"] for label in site.values("labels")] == ["unmatched chargeback"]
    (tmp_path / "wrong.csv").write_text("transaction_id,fraud,known_at\nx,no,2020-01-01\n")
    assert "has no effect" in site.run("labels", "import", tmp_path / "wrong.csv", "--force").stderr
    wait_for(lambda: site.setting("labels", "retention.ms") == str(400 * 86_400_000))


def test_a_card_number_is_masked_even_where_a_long_note_is_cut(site, tmp_path):
    note = "x" * (LONGEST_NOTE - 15) + "4111111111111111"
    (tmp_path / "noted.csv").write_text(f"transaction_id,fraud,note\nx,yes,{note}\n")
    site.run("labels", "import", tmp_path / "noted.csv", "--force")
    assert [label["note"][-16:] for label in site.values("labels")] == ["x************111"]


@pytest.mark.parametrize(
    ("unit", "is_replayed"), [("hours", False), ("hours", True), ("days", False)]
)
def test_counted_times_keep_their_unit_through_an_import_and_an_export(
    site, tmp_path, unit, is_replayed
):
    table = payments().assign(booked=lambda rows: rows.index // 3, id=lambda rows: rows.index)
    table.to_csv(tmp_path / "t.csv", index=False)
    model = ["--model", tmp_path / "m"]
    options = [*ROLES, "--id", "id", "--time-unit", unit, "--features", "risk"]
    card = run("train", tmp_path / "t.csv", *options, "--model", "logistic", "--out", model[1])
    assert f"up to time 799 ({unit})" in card.stdout
    if is_replayed:
        site.run("replay", tmp_path / "t.csv", *model, "--rate", "max")
    else:
        site.create("transactions")
        site.produce(
            [
                json.dumps(row).encode()
                for row in table[["id", "booked", "amount", "risk"]].to_dict("records")
            ]
        )
    frauds = table[table.fraud == 1]
    labels = pd.DataFrame({"transaction_id": frauds.id, "fraud": 1, "known_at": frauds.booked + 48})
    labels.to_csv(tmp_path / "cb.csv", index=False)
    importing = ["labels", "import", tmp_path / "cb.csv"]
    assert "say of what with --time-unit" in site.refusal(*importing)
    # Days count from 1899, and seconds from 1970.
    how = "years after" if unit == "days" else "over a day before"
    said = site.refusal(*importing, *model, "--time-unit", "seconds")
    assert f"dated {how} their transactions" in said
    site.run(*importing, *model)

    printed = site.run("export", *model, "--out", tmp_path, "--from", 100, "--until", 900).stdout
    assert f"--time-unit {unit}" in printed
    times = sorted(row["booked"] for row in lines_of(tmp_path / "transactions.jsonl"))
    assert times == table.booked[300:2700].tolist()
    imported = [row for row in lines_of(tmp_path / "labels.jsonl") if row["source"] == "chargeback"]
    assert sorted(row["known_at"] for row in imported) == labels.known_at.tolist()


def test_undated_labels_that_history_could_never_count_are_not_sent(site, cards, tmp_path):
    rows = cards.table[:20].assign(time="2019-01-01T12:00:00")
    site.create("transactions")
    send(site, rows, labels=False)
    pd.DataFrame({"transaction_id": rows.ref, "fraud": 1}).to_csv(tmp_path / "cb.csv", index=False)
    said = site.refusal("labels", "import", tmp_path / "cb.csv", "--model", cards.model)
    assert "for one of 2019-01-01 12:00:00, so the two are on different clocks" in said
    assert not site.values("labels")


def test_an_export_has_its_period_once_with_no_synthetic_or_bad_record(site, tmp_path):
    site.create("transactions")
    records = [transaction(id="made up", Time=20, synthetic=True), transaction(id="early", Time=9)]
    records += [fraud(id="kept", Time=10, country="FR")] * 2
    records += [transaction(id="no country", Time=29), transaction(id="late", Time=30), b"junk"]
    site.produce([*records, transaction(id="timeless", Time=...)])
    site.create("labels")
    for id_, known_at in (("kept", None), ("kept", 15), ("early", "2026-01-01"), ("x" * 150, 1)):
        send_label(site, id_, known_at=known_at)
    options = ["--out", tmp_path, "--from", 10, "--until", 30, "--carry", "country"]
    said = site.run("export", *options).stderr
    rows = lines_of(tmp_path / "transactions.jsonl")
    assert [(row["id"], row["country"]) for row in rows] == [("kept", "FR"), ("no country", None)]
    assert rows[0] == json.loads(records[2])
    assert "Left out 1 records" in said
    assert "Left out 1 that have no time" in said
    # Neither Kafka's timestamp nor a date is on the clock of these transactions.
    assert [label["known_at"] for label in lines_of(tmp_path / "labels.jsonl")] == [None, 15, None]
    assert (tmp_path / "transactions.jsonl").stat().st_mode & 0o077 == 0
    assert "choose another --out" in site.refusal("export", *options)
    assert "no transaction" in site.refusal("export", "--out", tmp_path / "none", "--from", 99)
    assert list((tmp_path / "none").iterdir()) == []


@pytest.mark.parametrize("has_history", [False, True])
def test_a_replays_export_scores_as_its_file_does_and_trains(
    site, scored, cards, tmp_path, has_history
):
    path, model = (cards.path, cards.model) if has_history else (scored.path, "forest")
    site.run("replay", path, "--model", model, "--rate", "max", "--run-id", "earlier")
    site.run("replay", path, "--model", model, "--rate", "max", "--run-id", "r")
    train = shlex.split(site.run("export", "--model", model, "--out", tmp_path).stdout)[1:]
    exported = scores_of(
        tmp_path / "transactions.jsonl", model, "--labels", tmp_path / "labels.jsonl"
    )
    scores = cards.scores.score if has_history else pd.Series(scored.scores)
    assert exported.score.to_dict() == pytest.approx(
        scores.rename(lambda id_: f"r-{id_}").to_dict()
    )
    run(
        *train,
        "--model",
        "logistic",
        "--threshold",
        0.5,
        "--label-delay",
        "2d" if has_history else "0",
    )


def test_an_export_has_no_label_of_an_earlier_replay_with_the_same_ids(site, table, tmp_path):
    first = table.assign(ref=[f"t-{row}" for row in table.index])
    corrected = first.assign(Class=first.Class * (first.index % 2))
    for rows in (first, corrected):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        site.run("replay", tmp_path / "rows.csv", "--id", "ref", "--rate", "max")
    site.run("export", "--out", tmp_path)
    labelled = [label["transaction_id"] for label in lines_of(tmp_path / "labels.jsonl")]
    assert 0 < len(labelled) < first.Class.sum()
    assert sorted(labelled) == sorted(corrected.ref[corrected.Class == 1])
