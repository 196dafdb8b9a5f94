"""Rules on a real worker, against `score --rules` and across reloads."""

import io
import shutil
import signal

import orjson
import pandas as pd
from confluent_kafka import Producer

from models.bundle import locate
from tests.support.cards import send
from tests.support.processes import run, wait_for
from tests.support.records import fraud, transaction
from tests.support.rules import rule, write_rules
from tests.support.site import ask, confirmed_rows, scrape

SPARKOV = "--label is_fraud --time trans_date_trans_time --amount amt --id trans_num"
SPARKOV += " --card cc_num --merchant merchant --label-delay 7d --features amt,category"
TOPICS = ("alerts", "suppressed-alerts", "trial-alerts")


def rules_by_id(alerts):
    return {one["transaction_id"]: (one["rules"], one["trial_rules"]) for one in alerts}


def test_the_stream_and_score_agree_on_sparkovs_histories(site, real_data, tmp_path):
    data, model = real_data / "sparkov-histories.csv.gz", tmp_path / "model"
    run("train", data, *SPARKOV.split(), "--model", "tree", "--threshold", 0.5, "--out", model)
    table = pd.read_csv(data, dtype={"trans_num": str})
    cards = table.cc_num.unique()[:5].tolist()
    rules = [
        rule("burst", "card_count_1h >= 3 and amt > 2 * card_mean_30d"),
        rule("far", "abs(lat - merch_lat) > 0.98 and state in ['TX', 'ny'] and zip % 2 == 1"),
        rule("known", "merchant in watched and merchant_frauds_30d >= 2"),
        rule("first", "card_last_amount is empty and not amt < 100"),
        rule("staff", "cc_num in staff and card_count_1d < 9", "suppress"),
        rule("near miss", "0.1 < score < 0.5 and card_sum_1d > 1000", trial=True),
        rule("small", "amt < card_mean_7d / 10", "suppress", trial=True),
    ]
    path = write_rules(tmp_path, *rules, staff=cards, watched=table.merchant.unique()[:40])
    output = run("score", data, "--model", model, "--rules", path).stdout
    offline = pd.read_csv(io.StringIO(output), dtype={"id": str}, keep_default_na=False)
    met = {
        row.id: tuple(names.split(";") if names else [] for names in (row.rules, row.trial_rules))
        for row in offline.itertuples()
    }

    worker = site.worker("--model", model, "--rules", path)
    frauds = table[table.is_fraud == 1]
    known_ats = pd.to_datetime(frauds.trans_date_trans_time) + pd.Timedelta(days=7)
    labels = frauds.assign(fraud=True, known_at=known_ats.astype(str))
    labels = labels.rename(columns={"trans_num": "transaction_id", "amt": "amount"})
    labels = labels[["transaction_id", "fraud", "amount", "merchant", "known_at"]]
    site.produce(map(orjson.dumps, labels.to_dict("records")), "labels")
    settings = {"partitioner": "murmur2_random", "queue.buffering.max.messages": 0}
    producer = Producer(site.config | settings | {"enable.idempotence": True})
    for row in table.drop(columns="is_fraud").to_dict("records"):
        producer.produce(site.prefix + "transactions", orjson.dumps(row), str(row["cc_num"]))
    assert producer.flush(60) == 0
    site.wait_until_committed()

    alerts, suppressed, of_trials = map(site.values, TOPICS)
    is_open = (offline.alert == 0) & ~offline.rules.str.contains("staff")
    would_change = is_open & offline.trial_rules.str.contains("near miss")
    would_change |= (offline.alert == 1) & offline.trial_rules.str.contains("small")
    due = (offline.alert == 1, offline.suppressed == 1, would_change)
    for published, is_due in zip((alerts, suppressed, of_trials), due, strict=True):
        assert len(published) == is_due.sum() > 0
        assert rules_by_id(published) == {id_: met[id_] for id_ in offline.id[is_due]}

    metrics = scrape(worker)
    for one in rules:
        count = sum(one["name"] in in_force + on_trial for in_force, on_trial in met.values())
        labels = (one["name"], one["then"], str(one["trial"]).lower())
        assert metrics["rule_hits_total", *labels] == count > 0
    assert metrics["transactions_total", "suppressed"] == len(suppressed)
    [version] = {alert["rules_version"] for alert in alerts + suppressed}
    assert metrics["rules_info", version] == 1
    everything = str([alerts, suppressed, of_trials, metrics]) + worker.stderr + output
    assert not any(str(card) in everything for card in cards)


def test_a_merchant_added_under_load_alerts_from_one_batch_on_and_nothing_is_lost(
    site, table, tmp_path, guarantee
):
    table.assign(merchant=[f"m{row % 50}" for row in table.index]).to_csv(
        tmp_path / "feed.csv", index=False
    )
    path = write_rules(tmp_path, rule("blocked", "merchant in blocked"), blocked=["other"])
    worker = site.worker("--rules", path, "--guarantee", guarantee)
    replay = site.start(
        "replay", tmp_path / "feed.csv", "--loop", "--rate", 3000, "--carry", "merchant"
    )
    [before] = {alert["rules_version"] for alert in wait_for(lambda: site.values("alerts"))}
    with (tmp_path / "blocked.txt").open("a") as file:
        file.write("m7\n")
    wait_for(lambda: any(alert["rules"] for alert in site.values("alerts")))
    replay.signal(signal.SIGINT)
    assert replay.process.wait(30) == 0
    site.wait_until_committed()
    wait_for(site.no_transaction_is_open)

    assert len(site.result_ids()) == len(set(site.result_ids())) == confirmed_rows(replay.stderr)
    alerts = site.values("alerts")
    first_offsets = {}
    for alert in sorted(alerts, key=lambda alert: alert["source"]["offset"]):
        if alert["rules_version"] != before:
            first_offsets.setdefault(alert["source"]["partition"], alert["source"]["offset"])
    due = {
        record.key().decode()
        for record in site.records("transactions")
        if record.offset() >= first_offsets.get(record.partition(), float("inf"))
        and orjson.loads(record.value())["merchant"] == "m7"
    }
    assert {alert["transaction_id"] for alert in alerts if alert["rules"]} == due
    assert scrape(worker)["rule_swaps_total", "switched"] == 1


def test_broken_and_half_written_files_are_refused_and_the_old_rules_kept(site, tmp_path):
    path = write_rules(tmp_path, rule("blocked", "shop in blocked"), blocked=["a", "b"])
    sound = path.read_text()
    worker = site.worker("--rules", path)

    def alerting_shops(run):
        site.produce([transaction(id=f"{run}-{shop}", shop=shop) for shop in "abc"])
        site.wait_until_committed()
        ids = (alert["transaction_id"] for alert in site.values("alerts"))
        return sorted(id_[-1] for id_ in ids if id_.startswith(run))

    broken = [sound[:-25], "", sound.replace("shop in", "Amont > 1 and shop in")]
    for count, text in enumerate(broken, 1):
        path.write_text(text)
        worker.until("Keeping rules", count)
    assert "The nearest is Amount." in worker.stderr
    assert alerting_shops("broken") == ["a", "b"]

    with (tmp_path / "blocked.txt").open("w") as file:
        file.write("c\n")
        file.flush()
        path.write_text(sound)
        worker.until("still being written")
        assert alerting_shops("half") == ["a", "b"]
        file.write("a\n")
    worker.until("Using rules", 2)
    assert alerting_shops("whole") == ["a", "c"]

    with (tmp_path / "blocked.txt").open("a") as file:
        file.write("b\n")
        file.flush()
        worker.until("Using rules", 3)
        assert alerting_shops("added") == ["a", "b", "c"]

    path.write_text(sound.replace("blocked.txt", "later.txt"))
    worker.until("No such file")
    (tmp_path / "later.txt").write_text("c\n")
    worker.until("Using rules", 4)
    assert alerting_shops("later") == ["c"]
    assert scrape(worker)["rule_swaps_total", "refused"] == 5


def test_a_list_that_never_stops_growing_is_taken_up_line_by_whole_line(site, tmp_path):
    worker = site.worker("--rules", write_rules(tmp_path, "shop in blocked", blocked=[]))
    with (tmp_path / "blocked.txt").open("ab", buffering=0) as file:
        file.write(b"first\nhalf")

        def adds_one_more():
            file.write(b" done\nhalf")
            return worker.stderr.count("Using rules") > 2

        wait_for(adds_one_more)
        site.produce([transaction(id=shop, shop=shop) for shop in ("first", "half")])
        site.wait_until_committed()
    assert [alert["transaction_id"] for alert in site.values("alerts")] == ["first"]


def test_a_record_without_a_rules_field_is_scored_and_counted(site, tmp_path):
    path = write_rules(tmp_path, rule("trusted", "not risk > 5", "suppress"))
    worker = site.worker("--rules", path)
    site.produce([fraud(id="low", risk=1), fraud(id="none"), fraud(id="odd", risk={"a": 1})])
    site.wait_until_committed()
    assert rules_by_id(site.values("alerts")) == {"none": ([], []), "odd": ([], [])}
    assert site.values("dead-letters") == []
    assert scrape(worker)["rule_field_gaps_total", "risk"] == 2
    [shown] = site.run("alerts", "--kind", "suppressed", "--exit-at-end").stdout.splitlines()
    assert orjson.loads(shown)["rules"] == ["trusted"]
    assert orjson.loads(shown)["reasons"]


def test_a_model_that_lacks_a_rules_feature_waits_for_rules_that_fit_it(site, cards, tmp_path):
    model = shutil.copytree(cards.model, tmp_path / "model")
    path = write_rules(tmp_path, "card_count_1d > 2")
    worker = site.worker("--model", model, "--rules", path)
    shutil.rmtree(model)
    shutil.copytree(locate("shipped:forest"), model)
    worker.until("card_count_1d is no feature of this model")
    write_rules(tmp_path, rule("large", "Amount > 100"))
    worker.until("Switched to model forest").until("Using rules", 2)
    site.produce([transaction(Amount=101)])
    [alert] = wait_for(lambda: site.values("alerts"))
    assert (alert["rules"], alert["reasons"]) == (["large"], [])
    assert ask(worker, "/healthz")[0] == 200


def test_a_worker_and_check_hold_names_against_the_topics_records(site, cards, tmp_path):
    site.create("transactions", partitions=12)
    send(site, cards.days(0, 1).assign(device_id="d"), labels=False)
    options = ["--model", cards.model, "--rules", write_rules(tmp_path, "device_ip == 'x'")]
    worker = site.worker(*options).until("The nearest name is device_id.")
    write_rules(tmp_path, "device_ip == 'x'", "amount > 5")
    worker.until("2 in force")
    assert "The nearest is device_id." in site.refusal("check", *options)
    write_rules(tmp_path, "amont > 1")
    assert "The nearest is amount." in site.refusal("worker", *options)
    write_rules(tmp_path, "device_id == 'x' and promo == 'y'")
    said = site.run("check", *options).stdout
    assert "1 in force, 0 on trial" in said
    assert "no record seen so far has promo" in said
