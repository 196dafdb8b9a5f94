"""History on real Kafka. Whatever happens, every score has to be the one that `score` gives."""

import json
import re
import shutil
import signal
import struct
import zlib
from contextlib import closing

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.support.cards import QUICKLY, ROLES, CardData, send, send_labels
from tests.support.processes import run, wait_for
from tests.support.site import ask, scrape


@pytest.fixture
def worker(site, cards):
    def start(*arguments, **options):
        return site.worker("--model", cards.model, *arguments, **options)

    site.run("create-topics")
    return start


def settled_scores(site):
    site.wait_until_committed()
    wait_for(site.no_transaction_is_open)
    return site.values("scores")


def among(results, rows):
    refs = set(rows.ref)
    return [result for result in results if result["transaction_id"] in refs]


def marks(site, rows):
    """What the alerts for these rows say of their history."""
    return {alert["history"] for alert in among(site.values("alerts"), rows)}


def move_group(site, offsets):
    settings = site.config | {"group.id": site.prefix + "workers"}
    with closing(Consumer(settings)) as consumer:
        places = [TopicPartition(site.prefix + "transactions", *one) for one in offsets.items()]
        consumer.commit(offsets=places, asynchronous=False)


def delete_all_transactions(site):
    places = [TopicPartition(site.prefix + "transactions", *one) for one in site.ends().items()]
    for deleted in site.admin.delete_records(places).values():
        deleted.result()


@pytest.mark.parametrize("partitioner", ["murmur2", "crc32"])
def test_a_teams_own_producer_gets_the_offline_scores(site, cards, worker, partitioner):
    running = worker("--carry", "card")
    send(site, cards.table, partitioner)
    cards.assert_scored_as_offline(settled_scores(site), cards.table)
    assert f"Cards are placed by {partitioner}" in running.stderr
    assert "History is incomplete" in running.stderr
    assert marks(site, cards.days(0, 30)) == {"incomplete"}
    assert marks(site, cards.days(60, 100)) == {"complete"}
    metrics = scrape(running)
    assert (
        len(cards.days(0, 30))
        <= metrics["history_incomplete_total", "live"]
        < len(cards.days(0, 60))
    )
    assert metrics[("history_labels",)] == cards.table.fraud.sum()

    alerts = site.values("alerts")
    rows = cards.table.set_index("ref")
    tokens = {rows.card[alert["transaction_id"]]: alert["card"]["token"] for alert in alerts}
    assert len(set(tokens.values())) == len(tokens)
    for alert in alerts:
        row = rows.loc[alert["transaction_id"]]
        assert alert["card"] == {"token": tokens[row.card], "display": "…" + row.card[-4:]}
        assert (alert["merchant"], alert["carried"]["card"]) == (row.merchant, "…" + row.card[-4:])
    reasons = {reason["feature"] for alert in alerts for reason in alert["reasons"]}
    assert {"card_count_1h", "merchant_frauds_7d"} & reasons

    written = [running.stderr.encode(), *(path.read_bytes() for path in cards.model.iterdir())]
    for topic in ("history", "history-notes", "alerts", "scores"):
        written += [record.key() + record.value() for record in site.records(topic)]
    everything = b"".join(written)
    for card in set(cards.table.card):
        crc32 = struct.pack("<I", zlib.crc32(card.encode()))
        assert card.encode() not in everything
        assert struct.pack("<Q", int(card)) not in everything
        assert everything.count(crc32) < 3  # Four bytes can turn up by chance.


def test_history_survives_kills_a_frozen_worker_and_scaling(site, cards, worker, guarantee):
    def start():
        return worker("--guarantee", guarantee, wait=False)

    def wait_until_sent(share):
        wait_for(lambda: sum(site.ends().values()) > share * len(cards.table))

    first, second = start().until("reading partitions"), start().until("reading partitions")
    replay = site.start("replay", cards.path, "--model", cards.model, "--rate", 800)
    wait_until_sent(0.1)
    first.kill()
    third = start()
    third.until("reading partitions")
    wait_until_sent(0.5)
    second.signal(signal.SIGSTOP)
    third.until("reading partitions [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]")
    second.signal(signal.SIGCONT)
    start()
    assert replay.process.wait(60) == 0
    scores = settled_scores(site)
    cards.assert_scored_as_offline(scores, cards.table)
    assert guarantee == "at-least-once" or len(scores) == len(cards.table)


def test_a_restore_needs_nothing_but_the_history_topic(site, cards, worker, guarantee):
    running = worker("--guarantee", guarantee)
    send(site, cards.days(0, 70))
    site.wait_until_committed()
    assert running.stop() == 0
    delete_all_transactions(site)
    send(site, cards.days(70, 100))
    running = worker("--guarantee", guarantee)
    cards.assert_scored_as_offline(settled_scores(site), cards.table)
    assert f"Restored {len(cards.days(0, 70)):,} events" in running.stderr
    assert marks(site, cards.days(70, 100)) == {"complete"}
    assert scrape(running)[("history_restore_seconds",)] > 0


def test_readyz_shows_how_far_a_restore_has_come(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 70))
    site.wait_until_committed()
    assert running.stop() == 0
    # A restore waits for an open transaction, so this one holds it up at the last partition.
    producer = Producer(site.config | {"transactional.id": site.prefix + "other"})
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(site.prefix + "history", b"", partition=11)
    assert producer.flush(30) == 0

    running = worker(wait=False)
    restored = len(cards.days(0, 70)) - site.ends()[11]
    progress = rf"Restoring history: \d\d% read, {restored:,} events so far\."
    wait_for(lambda: re.match(progress, ask(running, "/readyz")[1]))
    assert ask(running, "/readyz")[0] == 503
    producer.abort_transaction(30)
    wait_for(lambda: ask(running, "/readyz")[0] == 200)


def test_offsets_that_are_reset_either_way_leave_the_scores_right(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 50))
    site.wait_until_committed()
    assert running.stop() == 0

    move_group(site, {partition: end // 2 for partition, end in site.ends().items()})
    running = worker()
    site.wait_until_committed()
    assert scrape(running)[("history_repeats_total",)] == 0
    assert running.stop() == 0

    skipped = cards.days(50, 70)
    send(site, skipped)
    move_group(site, site.ends())
    worker().until(f"The last {len(skipped):,} offsets are read again")
    send(site, cards.days(70, 100))
    cards.assert_scored_as_offline(settled_scores(site), cards.table.drop(skipped.index))
    assert marks(site, cards.days(70, 100)) == {"complete"}


def test_transactions_that_were_deleted_unread_make_the_history_incomplete(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 60))
    site.wait_until_committed()
    assert running.stop() == 0
    send(site, cards.days(60, 62))
    delete_all_transactions(site)
    for days in (cards.days(62, 75), cards.days(75, 90)):
        running = worker()
        send(site, days)
        site.wait_until_committed()
        assert running.stop() == 0
        assert marks(site, days) == {"incomplete"}


@pytest.mark.parametrize(("partitioner", "first_day_sent"), [("crc32", 60), ("murmur2", 56)])
def test_a_load_meets_the_stream_with_no_gap_or_double_count(
    site, cards, worker, partitioner, first_day_sent
):
    running = worker()
    for _ in range(2):
        site.run("history", "load", cards.path, "--model", cards.model, "--until", "2025-03-02")
    running.until("reading partitions", count=3)
    rows = cards.days(first_day_sent, 100)
    send(site, rows, partitioner)
    cards.assert_scored_as_offline(settled_scores(site), rows)
    assert marks(site, rows) == {"complete"}
    assert "incomplete" not in running.stderr


def test_a_second_load_takes_back_the_first_and_mends_a_gap(site, cards, worker, tmp_path):
    running = worker()
    send(site, cards.days(0, 45))
    site.wait_until_committed()
    assert running.stop() == 0
    send(site, cards.days(45, 50))
    delete_all_transactions(site)
    wrong = cards.table.assign(amount=1.0, fraud=cards.table.fraud | (cards.table.index % 9 == 0))
    wrong.to_csv(tmp_path / "wrong.csv", index=False)
    for table in ([tmp_path / "wrong.csv", "--label-delay", "0"], [cards.path]):
        site.run("history", "load", *table, "--model", cards.model, "--until", "2025-03-02")
    send(site, cards.days(50, 80))
    worker()
    cards.assert_scored_as_offline(
        among(settled_scores(site), cards.days(60, 80)), cards.days(60, 80)
    )
    assert marks(site, cards.days(60, 80)) == {"complete"}


def test_labels_that_stop_coming_make_the_history_incomplete(site, cards, worker):
    site.run("history", "load", cards.path, "--model", cards.model, "--until", "2025-03-02")
    worker()
    send(site, cards.days(60, 100), labels=False)
    site.wait_until_committed()
    assert marks(site, cards.days(60, 64)) == {"complete"}
    assert marks(site, cards.days(90, 100)) == {"incomplete"}


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_stream_that_starts_long_after_the_load_ends_is_incomplete(site, cards, worker, is_moved):
    site.run("history", "load", cards.path, "--model", cards.model, "--until", "2025-03-02")
    if is_moved:
        site.run("history", "move", "--model", cards.model)
    worker()
    # These come late, and show nothing of what happened after the load.
    send(site, cards.days(58, 59))
    send(site, cards.days(66, 90))
    site.wait_until_committed()
    assert marks(site, cards.days(66, 90)) == {"incomplete"}


def test_wild_times_before_a_move_do_not_hide_a_gap_after_it(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 50))
    wild = cards.table.iloc[[0, 0]].assign(ref=["w-1", "w-2"], time="2035-01-01 00:00:00", fraud=0)
    send(site, wild)
    site.wait_until_committed()
    assert running.stop() == 0
    site.run("history", "move", "--model", cards.model)
    worker()
    send_labels(site, cards.days(50, 60))
    send(site, cards.days(60, 80))
    site.wait_until_committed()
    assert marks(site, cards.days(60, 80)) == {"incomplete"}


def test_replays_share_history_neither_with_each_other_nor_with_live_traffic(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 50), "crc32")
    replay = ["replay", cards.path, "--model", cards.model, "--rate", "max"]
    site.run(*replay)
    site.run(*replay)
    site.wait_until_committed()
    running.kill()
    send(site, cards.days(50, 100), "crc32")
    worker()
    scores = settled_scores(site)
    cards.assert_scored_as_offline(scores, cards.table)
    assert len(scores) == 3 * len(cards.table)


def test_each_lap_of_held_out_rows_brings_its_own_past(site, cards, worker):
    worker()
    options = ["--model", cards.model, "--rows", "held-out", "--rate", 5000, "--run-id", "r"]
    replay = site.start("replay", cards.path, *options, "--loop")
    wait_for(lambda: any(one["transaction_id"].startswith("r.3-") for one in site.values("alerts")))
    replay.signal(signal.SIGINT)
    assert replay.process.wait(30) == 0
    scores = settled_scores(site)
    manifest = json.loads((cards.model / "manifest.json").read_text())
    held_out = cards.table[manifest["data"]["training_rows"] :]
    for lap in ("r-", "r.2-"):
        of_lap = [one for one in scores if one["transaction_id"].startswith(lap)]
        of_lap = [one | {"transaction_id": one["transaction_id"][len(lap) :]} for one in of_lap]
        cards.assert_scored_as_offline(of_lap, held_out)
    assert {alert["history"] for alert in site.values("alerts")} == {"complete"}


def test_more_partitions_stop_a_worker_until_the_history_is_moved(site, cards, worker):
    running = worker()
    send(site, cards.days(0, 60), "crc32")
    site.wait_until_committed()
    move = ["history", "move", "--model", cards.model]
    assert "stop them all" in site.refusal(*move)
    [grown] = site.admin.create_partitions(
        [NewPartitions(site.prefix + "transactions", 15)]
    ).values()
    grown.result()
    assert running.process.wait(30) == 2
    assert "fraudstream history move" in running.stderr
    assert "fraudstream history move" in site.refusal("check", "--model", cards.model)
    send(site, cards.days(60, 100), "crc32")
    site.run(*move)
    worker()
    cards.assert_scored_as_offline(settled_scores(site), cards.table)
    assert marks(site, cards.days(60, 100)) == {"complete"}


def test_a_feed_that_is_keyed_otherwise_is_refused_until_it_is_rekeyed(
    site, cards, worker, tmp_path
):
    site.create("theirs", partitions=5, config={"max.message.bytes": "3000000"})
    send(site, cards.days(0, 60), key="ref", topic="theirs")
    feed = tmp_path / "feed.toml"
    feed.write_text(f'topic = "{site.prefix}theirs"\n')
    options = ["--model", cards.model, "--feed", feed]
    assert "fraudstream rekey" in site.refusal("check", *options)
    assert "rekeyed = true" in site.refusal("rekey", *options)

    site.produce([b"not a transaction", b" " * 2_000_000], "theirs")
    feed.write_text(feed.read_text() + "rekeyed = true\n")
    rekey = site.start("rekey", *options)
    worker("--feed", feed)
    wait_for(lambda: sum(site.ends().values()) > len(cards.days(0, 60)))
    send(site, cards.days(60, 80), key="ref", topic="theirs")
    wait_for(lambda: sum(site.ends().values()) > len(cards.days(0, 80)))
    rekey.kill()
    send(site, cards.days(80, 100), key="ref", topic="theirs")
    site.run("rekey", *options, "--exit-at-end")
    cards.assert_scored_as_offline(settled_scores(site), cards.table)
    reasons = {dict(one.headers())["fraudstream.reason"] for one in site.records("dead-letters")}
    assert reasons == {b"not_json", b"too_large"}
    assert "in their cards' partitions" in site.run("check", *options).stdout


def test_rekey_copies_a_record_that_only_the_dead_letters_have_no_room_for(site, cards, tmp_path):
    site.create("theirs")
    site.create("dead-letters", config={"max.message.bytes": "50000"})
    site.produce([large := b" " * 200_000], "theirs")
    (tmp_path / "feed.toml").write_text(f'topic = "{site.prefix}theirs"\nrekeyed = true\n')
    site.run("rekey", "--model", cards.model, "--feed", tmp_path / "feed.toml", "--exit-at-end")
    assert [record.value() for record in site.records("transactions")] == [large]


def test_rekey_copies_all_of_a_topic_that_was_made_again_between_two_runs(site, cards, tmp_path):
    (tmp_path / "feed.toml").write_text(f'topic = "{site.prefix}theirs"\nrekeyed = true\n')
    rekey = ["rekey", "--model", cards.model, "--feed", tmp_path / "feed.toml", "--exit-at-end"]
    site.create("theirs")
    site.produce([b"old"] * 3, "theirs")
    site.run(*rekey)
    group = Consumer(site.config | {"group.id": site.prefix + "rekey"})
    with closing(group):
        commits = group.committed(site.partitions("theirs"), 10)
        site.delete("theirs")
        site.create("theirs")
        site.produce([b"new"] * 5, "theirs")
        # Some brokers keep a deleted topic's offsets, and a late commit puts them back on any.
        group.commit(offsets=commits, asynchronous=False)
    site.run(*rekey)
    copied = sorted(record.value() for record in site.records("transactions"))
    assert copied == [b"new"] * 5 + [b"old"] * 3


@pytest.mark.parametrize("partitioner", ["murmur2", "crc32"])
def test_resubmitted_records_reach_their_cards_partitions(site, cards, worker, partitioner):
    first, second = cards.days(0, 3), cards.days(3, 4)
    wrong_model = site.worker()
    send(site, first, partitioner)
    site.wait_until_committed()
    assert wrong_model.stop() == 0
    worker()
    site.run("dead-letters", "--resubmit")
    cards.assert_scored_as_offline(settled_scores(site), first)

    for row in second.drop(columns="fraud").to_dict("records")[:20]:
        site.produce([json.dumps(row)], key=row["card"], partition=0)
    site.wait_until_committed()
    assert len(site.values("dead-letters")) > len(first)
    site.run("dead-letters", "--resubmit")
    assert len(settled_scores(site)) == len(first) + 20


def test_a_misplaced_record_is_a_dead_letter_that_names_rekey(site, cards, worker):
    worker()
    rows = cards.days(0, 3)
    send(site, rows, key="ref")
    site.wait_until_committed()
    letters = [dict(letter.headers()) for letter in site.records("dead-letters")]
    assert (len(letters), site.values("scores")) == (len(rows), [])
    assert {letter["fraudstream.reason"] for letter in letters} == {b"wrong_partition"}
    assert b"fraudstream rekey" in letters[0]["__connect.errors.exception.message"]


@pytest.fixture(scope="module")
def with_another_field(cards, tmp_path_factory):
    """Its history compares the category, which the default features do not keep."""
    folder = tmp_path_factory.mktemp("other")
    (folder / "history.toml").write_text(
        "[features]\n"
        'kinds = { measure = "distinct", field = "category", window = "10d" }\n'
        'spread = { measure = "spread", window = "3d" }\n'
    )
    return CardData.make(folder, cards.table, "--history", folder / "history.toml")


@pytest.mark.parametrize("can_read_again", [True, False])
def test_a_swap_to_a_model_with_another_field_fills_it_in_or_says_that_it_cannot(
    site, cards, with_another_field, tmp_path, can_read_again
):
    site.run("create-topics")
    link = tmp_path / "model"
    link.symlink_to(cards.model)
    running = site.worker("--model", link)
    send(site, cards.days(0, 60))
    site.wait_until_committed()
    if not can_read_again:
        delete_all_transactions(site)
    link.unlink()
    link.symlink_to(with_another_field.model)
    running.until("Switched to model").until("reading partitions", count=2)
    later = cards.days(60, 69)
    send(site, later)
    scores = among(settled_scores(site), later)
    assert marks(site, later) == {"complete" if can_read_again else "incomplete"}
    if can_read_again:
        with_another_field.assert_scored_as_offline(scores, later)


def test_a_model_with_history_can_shadow_and_then_replace_one_without(site, cards, tmp_path):
    site.run("create-topics")
    run("train", cards.path, *ROLES, *QUICKLY, "--ignore", "merchant", "--out", tmp_path / "live")
    running = site.worker("--model", tmp_path / "live")
    send(site, cards.days(0, 40))
    site.wait_until_committed()
    assert running.stop() == 0

    running = site.worker("--model", tmp_path / "live", "--shadow", cards.model)
    shadowed = cards.days(40, 70)
    send(site, shadowed)
    assert len(settled_scores(site)) == len(cards.days(0, 70))
    alerting = shadowed[cards.scores.alert[shadowed.ref].to_numpy() == 1]
    cards.assert_scored_as_offline(site.values("shadow-alerts"), alerting)

    shutil.copytree(cards.model, tmp_path / "live", dirs_exist_ok=True)
    running.until("Switched to model").until("reading partitions", count=2)
    later = cards.days(70, 100)
    send(site, later)
    scores = among(settled_scores(site), later)
    cards.assert_scored_as_offline(scores, later)


def test_frauds_by_card_reach_the_labels_only_as_tokens(site, cards, tmp_path):
    (tmp_path / "history.toml").write_text(
        "[features]\n"
        'on_card = { measure = "count", frauds_by = "card", window = "20d" }\n'
        'in_category = { measure = "sum", frauds_by = "category", window = "3d" }\n'
    )
    data = CardData.make(tmp_path, cards.table, "--history", tmp_path / "history.toml")
    secret = tmp_path / "secret"
    secret.write_text("a phrase that is long enough\n")
    options = ["--model", data.model, "--history-secret", secret]
    site.worker(*options)
    site.run("replay", data.path, *options, "--rate", "max")
    data.assert_scored_as_offline(settled_scores(site), cards.table)
    assert not re.search(rb"9999\d{12}", b"".join(one.value() for one in site.records("labels")))
    assert not site.partitions("history-secret")
    assert "another secret" in site.refusal("worker", "--model", data.model, "--http", "off")


def test_short_retention_is_lengthened_and_a_compacted_history_is_refused(site, cards):
    site.create("labels", config={"retention.ms": "86400000"})
    running = site.worker("--model", cards.model)
    assert int(site.setting("labels", "retention.ms")) > 37 * 86_400_000
    wait_for(lambda: ask(running, "/readyz")[0] == 200)
    site.configure("history", "cleanup.policy", "compact")
    assert "is compacted" in site.refusal("worker", "--model", cards.model, "--http", "off")


def test_a_label_that_history_cannot_place_is_counted_and_logged(site, cards, worker):
    running = worker()
    site.produce([b'{"transaction_id": "t-1", "fraud": true}'], "labels")
    running.until("does not give its merchant")
    nested = b"[" * 1010 + b"]" * 1010
    unusable = [
        b'{"transaction_id": "t-2", "is_fraud": true, "merchant": "m"}',
        b'{"transaction_id": "t-3", "fraud": true, "merchant": "m", "knownAt": "soon"}',
        b'{"transaction_id": "t-4", "fraud": true, "merchant": "m", "known_at": %b}' % nested,
    ]
    site.produce([*unusable, b'{"transactionId": 5, "Fraud": "yes", "merchant": 7}'], "labels")
    assert "cannot count 4 of the 5" in site.run("check", "--model", cards.model).stdout
    send(site, cards.days(0, 1), labels=False)
    wait_for(lambda: scrape(running)[("history_unusable_labels",)] == 4)
