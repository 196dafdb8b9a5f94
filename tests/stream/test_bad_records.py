"""Dead letters from end to end."""

import asyncio
import json
import random
import signal
import time
from contextlib import closing

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from confluent_kafka import Consumer, TopicPartition

from tests.support.processes import run, wait_for
from tests.support.records import as_transactions, transaction
from tests.support.site import ask

CARD = "4111111111111111"


def test_a_bad_record_is_set_aside_whole_and_its_neighbours_are_scored(site, guarantee):
    site.create("transactions")
    bad = transaction(V7=f"card {CARD}")
    values = [transaction(id="before"), bad, None, transaction(id="after")]
    site.produce(values, key=b"k", headers=[("trace", b"abc")])
    worker = site.worker("--guarantee", guarantee)
    letters = wait_for(lambda: list(site.records("dead-letters")))
    site.wait_until_committed()
    assert sorted(score["transaction_id"] for score in site.values("scores")) == ["after", "before"]
    assert [(letter.key(), letter.value()) for letter in letters] == [(b"k", bad), (b"k", None)]
    assert dict(letters[0].headers()).items() >= {
        ("trace", b"abc"),
        ("__connect.errors.topic", f"{site.prefix}transactions".encode()),
        ("__connect.errors.partition", b"0"),
        ("__connect.errors.offset", b"1"),
        ("__connect.errors.exception.message", b"Field V7 is text, not a number."),
    }
    listed = site.run("dead-letters").stdout
    reasons = [json.loads(line)["reason"] for line in listed.splitlines()]
    assert reasons == ["not_a_number", "tombstone"]
    assert CARD not in listed + worker.stderr
    assert CARD in site.run("dead-letters", "--show-payloads").stdout


def test_a_record_of_any_size_can_be_listed_and_resubmitted_whole(site, guarantee):
    site.create("transactions")
    site.create("dead-letters", partitions=3, config={"max.message.bytes": "50000"})
    text = random.Random(0).randbytes(520_000).hex().encode()
    values = [text, b"y" * 49_900, *[b"z" * 30_000] * 5, b"w" * 5_000_000]
    site.produce(values[:-1], key=b"\xff", headers=[("trace", b"\0"), ("none", None)])
    site.produce(values[-1:], codec="zstd")
    worker = site.worker("--guarantee", guarantee)
    site.wait_until_committed()
    assert worker.stop() == 0
    printed = site.run("dead-letters", "--show-payloads").stdout.splitlines()
    listed = sorted(map(json.loads, printed), key=lambda letter: letter["origin"])
    assert [letter["payload"].encode() for letter in listed] == values
    assert listed[1]["origin"] == f"{site.prefix}transactions[0]@1"
    assert not any(letter["cut"] for letter in listed)

    assert "Resubmitted 8 " in site.run("dead-letters", "--resubmit").stdout
    records = [(r.value(), r.key(), (r.headers() or [])[:2]) for r in site.records("transactions")]
    assert sorted(record[:2] for record in records[8:]) == sorted(r[:2] for r in records[:8])
    assert records[0] in records[8:]


def test_a_resubmission_that_resumes_inside_a_letter_still_sends_it_whole(site):
    site.create("transactions")
    site.create("dead-letters", config={"max.message.bytes": "5000"})
    site.produce([large := b"x" * 20_000])
    worker = site.worker()
    site.wait_until_committed()
    assert worker.stop() == 0
    with closing(Consumer(site.config | {"group.id": site.prefix + "resubmit"})) as earlier_run:
        place = TopicPartition(site.prefix + "dead-letters", 0, 2)
        earlier_run.commit(offsets=[place], asynchronous=False)
    site.run("dead-letters", "--resubmit")
    assert [record.value() for record in site.records("transactions")] == [large, large]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_resubmission_says_so_and_the_next_repeats_nothing(site, ending):
    site.create("transactions")
    site.create("dead-letters", partitions=3)
    values = [b"%d" % number for number in range(6000)]
    site.produce(values, "dead-letters")
    slowly = ["-X", "queue.buffering.max.messages=10"]
    interrupted = site.start("dead-letters", "--resubmit", *slowly)
    wait_for(lambda: site.ends()[0])
    interrupted.signal(ending)
    status = interrupted.process.wait(60)
    if ending != signal.SIGKILL:
        assert status == 1
        assert "Interrupted" in interrupted.stderr
        assert f"Resubmitted {site.ends()[0]:,} " in interrupted.stdout
    assert site.ends()[0] < len(values)
    site.run("dead-letters", "--resubmit")
    assert sorted(record.value() for record in site.records("transactions")) == sorted(values)
    assert "did not finish" not in site.run("dead-letters", "--resubmit").stderr


def test_a_flood_of_junk_turns_the_worker_unready_while_good_records_are_still_scored(site):
    worker = site.worker()
    site.produce([b"junk"] * 500 + [transaction(id="good")] + [b"junk"] * 500)
    site.wait_until_committed()
    status, text = ask(worker, "/readyz")
    assert (status, ask(worker, "/healthz")[0]) == (503, 200)
    assert "were refused" in text
    assert [score["transaction_id"] for score in site.values("scores")] == ["good"]
    site.produce([transaction()] * 200)
    wait_for(lambda: ask(worker, "/readyz")[0] == 200)


def test_a_wrong_model_costs_time_and_no_alert(site, table, scored, tmp_path):
    table.rename(columns={"V1": "Other"}).to_csv(tmp_path / "other.csv", index=False)
    run("train", tmp_path / "other.csv", "--model", "logistic", "--out", tmp_path / "wrong")
    site.create("transactions", partitions=12, config={"retention.ms": "-1"})
    wrong = site.worker("--model", tmp_path / "wrong")
    named, nameless = as_transactions(table[:300]), transaction(id=...)
    site.produce(named)
    site.produce([nameless], partition=11, timestamp=1_700_000_000_000)
    origin = f"{site.prefix}transactions-11-{site.ends()[11] - 1}-1700000000000"
    site.wait_until_committed()
    assert "Field Other is absent" in site.refusal("check", "--model", tmp_path / "wrong")
    assert "Resubmitted 301 " in site.run("dead-letters", "--resubmit").stdout  # too early
    site.wait_until_committed()
    assert wrong.stop() == 0
    site.worker()
    assert "Resubmitted 301 " in site.run("dead-letters", "--resubmit").stdout
    assert "Resubmitted 0 " in site.run("dead-letters", "--resubmit").stdout
    site.wait_until_committed()
    ids = [score["transaction_id"] for score in site.values("scores")]
    assert sorted(ids) == sorted([origin, *(f"run-{row}" for row in range(300))])
    alerted = {alert["transaction_id"] for alert in site.values("alerts")}
    assert alerted == {f"run-{row}" for row in scored.alerts if row < 300}


def test_a_header_name_that_is_not_utf8_stops_nothing(site):
    class Latin1(str):
        def encode(self, _):
            return super().encode("latin-1")

    async def produce(values):  # confluent-kafka cannot be made to write one
        async with AIOKafkaProducer(bootstrap_servers=site.broker) as producer:
            batch = producer.create_batch()
            batch._builder = builder = _DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, -1, 1 << 16)
            for offset, value in enumerate(values):
                builder.append(offset, None, None, value, [(Latin1("caf\xe9"), b"1")])
            batch._relative_offset = len(values)
            await (await producer.send_batch(batch, site.prefix + "transactions", partition=0))

    site.create("transactions")
    asyncio.run(produce([b"junk", transaction(id=...)]))
    site.worker()
    site.wait_until_committed()
    assert [letter.value() for letter in site.records("dead-letters")] == [b"junk"]
    assert len(site.values("scores")) == 1


def test_a_letter_too_large_for_the_transactions_topic_is_kept_and_holds_no_other_back(site):
    site.create("transactions", config={"max.message.bytes": "2000"})
    site.create("dead-letters")
    site.produce([large := random.Random(0).randbytes(5000), b"small"], "dead-letters")
    assert "1 records were too large" in site.refusal("dead-letters", "--resubmit", status=1)
    assert [record.value() for record in site.records("transactions")] == [b"small"]
    site.configure("transactions", "max.message.bytes", "9000")
    site.run("dead-letters", "--resubmit")
    assert [record.value() for record in site.records("transactions")] == [b"small", large]


def as_if_killed_before_its_commit(site):
    note = f"unfinished since {round(1000 * time.time())}"
    with closing(Consumer(site.config | {"group.id": site.prefix + "resubmit"})) as killed_run:
        [last] = killed_run.committed([TopicPartition(site.prefix + "dead-letters", 0)], 10)
        metadata = json.dumps(json.loads(last.metadata) | {"note": note})
        place = TopicPartition(last.topic, 0, 0, metadata)
        killed_run.commit(offsets=[place], asynchronous=False)


def test_a_letter_that_a_killed_run_kept_a_copy_of_is_sent_once(site):
    site.create("transactions", config={"max.message.bytes": "2000"})
    site.create("dead-letters")
    site.produce([large := random.Random(0).randbytes(5000)], "dead-letters")
    site.refusal("dead-letters", "--resubmit", status=1)
    as_if_killed_before_its_commit(site)
    site.configure("transactions", "max.message.bytes", "9000")
    site.run("dead-letters", "--resubmit")
    assert [record.value() for record in site.records("transactions")] == [large]


def test_what_a_killed_run_sent_behind_an_open_transaction_is_not_sent_again(site):
    site.create("transactions")
    site.create("dead-letters")
    site.produce([b"letter"], "dead-letters")
    producer = site.open_transaction("transactions", b"aborted")
    site.run("dead-letters", "--resubmit")
    as_if_killed_before_its_commit(site)
    second = site.start("dead-letters", "--resubmit").until("open transaction")
    producer.abort_transaction(30)
    assert second.process.wait(60) == 0
    assert [record.value() for record in site.records("transactions")] == [b"letter"]


def test_resubmissions_that_overlap_take_turns(site):
    site.create("transactions")
    site.create("dead-letters", partitions=3)
    values = [b"%d" % number for number in range(6000)]
    site.produce(values, "dead-letters")
    resubmit = ["dead-letters", "--resubmit", "-X", "queue.buffering.max.messages=10"]
    runs = [site.start(*resubmit), site.start(*resubmit)]
    wait_for(lambda: site.ends()[0])
    runs.append(site.start(*resubmit))
    assert [one.process.wait(120) for one in runs] == [0, 0, 0]
    assert sorted(record.value() for record in site.records("transactions")) == sorted(values)
