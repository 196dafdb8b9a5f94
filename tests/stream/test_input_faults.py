"""Input topics with gaps, with records deleted, and deleted whole."""

import signal

from confluent_kafka import Producer
from confluent_kafka.admin import NewPartitions

from tests.support.faults import with_and_without_scores
from tests.support.processes import wait_for
from tests.support.records import fraud

pytestmark = with_and_without_scores


def test_aborted_records_are_not_scored_and_lag_drains(site, guarantee):
    site.worker("--guarantee", guarantee)
    producer = Producer(site.config | {"transactional.id": site.prefix})
    producer.init_transactions(30)
    for number in range(6):
        producer.begin_transaction()
        for partition in range(3):
            value = fraud(id=f"{number}.{partition}")
            producer.produce(site.prefix + "transactions", value, partition=partition)
        producer.flush(30)
        (producer.abort_transaction if number % 2 else producer.commit_transaction)(30)
    wait_for(lambda: sum(site.ends().values()) == 36)
    site.wait_until_committed()
    expected = [f"{number}.{partition}" for number in (0, 2, 4) for partition in range(3)]
    wait_for(lambda: site.result_ids() == expected, explain=lambda: site.result_ids())


def test_compacted_input_is_scored_and_lag_drains(site):
    config = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    site.create("transactions", config=config)
    for number in range(9):
        site.produce([fraud(id=f"n{number}")], key="same" if number % 3 else f"k{number}")
    wait_for(lambda: len(site.values("transactions")) < 9, timeout_s=90)
    site.worker()
    site.wait_until_committed()
    left = {value["id"] for value in site.values("transactions")}
    assert {"n0", "n3", "n6", "n8"} <= left <= set(site.result_ids())


def test_records_deleted_before_they_were_read_are_reported_with_their_count(site):
    site.create("transactions")
    site.produce([fraud(id="first")])
    worker = site.worker()
    site.wait_until_committed()
    assert worker.stop() == 0
    site.produce([fraud(id=f"n{number:02}") for number in range(50)])
    site.delete_before(38)
    site.worker().until("ERROR RECORDS LOST: 37 records")
    site.wait_until_committed()
    assert site.result_ids() == ["first", *(f"n{number}" for number in range(37, 50))]


def test_records_deleted_under_a_running_worker_are_reported_too(site):
    site.create("transactions")
    worker = site.worker("-X", "max.partition.fetch.bytes=1000")
    site.produce([fraud(id="first")])
    site.wait_until_committed()
    worker.signal(signal.SIGSTOP)
    for number in range(5):
        site.produce([fraud(id=f"n{number}")])
    site.delete_before(5)
    worker.signal(signal.SIGCONT)
    site.wait_until_committed()
    # A fetch that was already waiting at the broker may have brought some of them.
    assert f"RECORDS LOST: {6 - len(site.result_ids())} records" in worker.stderr
    assert "n4" in site.result_ids()


def test_a_topic_made_again_is_read_from_its_start_and_no_id_repeats(site, guarantee):
    site.create("transactions", partitions=2)
    worker = site.worker("--guarantee", guarantee)
    site.produce([fraud(id=...)] * 20, partition=0)
    site.wait_until_committed()
    worker.signal(signal.SIGSTOP)  # so that it never sees the topic missing or short
    site.delete("transactions")
    site.create("transactions", partitions=2)
    site.produce([fraud(id=...)] * 50, partition=0)
    worker.signal(signal.SIGCONT)
    wait_for(lambda: len(set(site.result_ids())) == 70, explain=lambda: worker.stderr)
    site.wait_until_committed()
    assert guarantee == "at-least-once" or len(site.result_ids()) == 70


def test_a_worker_waits_for_its_deleted_topic_to_come_back(site):
    worker = site.worker()
    site.delete("transactions")
    worker.until("is missing")
    site.create("transactions", partitions=3)
    site.produce([fraud(id="back")], partition=2)
    wait_for(lambda: site.result_ids() == ["back"], explain=lambda: worker.stderr)


def test_new_partitions_are_read_within_ten_seconds(site, guarantee):
    worker = site.worker("--guarantee", guarantee)
    [grown] = site.admin.create_partitions(
        [NewPartitions(site.prefix + "transactions", 16)]
    ).values()
    grown.result()
    wait_for(lambda: len(site.ends()) == 16)
    site.produce([fraud(id="new")], partition=15)
    wait_for(lambda: site.result_ids() == ["new"], timeout_s=10, explain=lambda: worker.stderr)
    assert "has grown to 16 partitions" in worker.stderr
