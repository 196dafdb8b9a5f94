"""A group's offsets are kept wherever they are still valid."""

import json
from contextlib import closing

import pytest
from confluent_kafka import Consumer, TopicPartition

from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.clusters import running
from tests.support.processes import wait_for
from tests.support.records import fraud
from tests.support.site import Site

OLD = [fraud(id=f"old-{number}") for number in range(3)]


@pytest.fixture
def publishes_scores():
    return False


def commit(site, offset, metadata="", topic="transactions", group="workers"):
    with closing(Consumer(site.config | {"group.id": site.prefix + group})) as consumer:
        place = TopicPartition(site.prefix + topic, 0, offset, metadata)
        consumer.commit(offsets=[place], asynchronous=False)


def metadata_of_a_worker(site):
    """Has a worker score the old records, and returns what it committed with them."""
    site.create("transactions")
    site.produce(OLD)
    worker = site.worker()
    site.wait_until_committed()
    assert worker.stop() == 0
    with closing(Consumer(site.config | {"group.id": site.prefix + "workers"})) as consumer:
        return consumer.committed(site.partitions("transactions"), 10)[0].metadata


def scored_after(site, metadata, guarantee="at-least-once"):
    """The ids that a worker scores once `metadata` is committed after the old records."""
    before = site.result_ids()
    site.produce([fraud(id="new")])
    commit(site, len(OLD), metadata)
    site.worker("--guarantee", guarantee)
    site.wait_until_committed()
    wait_for(lambda: "new" in site.result_ids())
    scored = site.result_ids()
    for id_ in before:
        scored.remove(id_)
    return scored


def test_a_failover_to_a_mirrored_cluster_scores_nothing_again(site, guarantee, tmp_path):
    metadata = metadata_of_a_worker(site)
    with (
        running(LocalKafka(tmp_path, free_port())) as [other],
        Site(other.address, site.prefix, publishes_scores=False) as mirror,
    ):
        # MirrorMaker copies the records, and each commit with its metadata.
        mirror.create("transactions")
        mirror.produce(OLD)
        assert scored_after(mirror, metadata, guarantee) == ["new"]


def test_a_topic_id_of_zeros_that_has_become_real_scores_nothing_again(site, guarantee):
    metadata = json.loads(metadata_of_a_worker(site)) | {"topic_id": "A" * 22}
    assert scored_after(site, json.dumps(metadata), guarantee) == ["new"]


@pytest.mark.parametrize("left_out", [(), ("cluster_id", "topic")], ids=["present", "0.1.0"])
def test_a_commit_that_outlived_its_deleted_topic_skips_nothing(site, left_out):
    fields = json.loads(metadata_of_a_worker(site))
    metadata = json.dumps({name: fields[name] for name in fields.keys() - left_out})
    site.delete("transactions")
    site.create("transactions")
    site.produce([fraud(id=f"other-{number}") for number in range(3)])
    assert scored_after(site, metadata) == ["new", "other-0", "other-1", "other-2"]


def test_an_offset_past_the_last_stable_one_is_kept(site, guarantee):
    site.create("transactions")
    site.produce(OLD)
    producer = site.open_transaction("transactions", fraud(id="open"))
    commit(site, 4)  # Kafka's own tool resets a group to the true end.
    site.worker("--guarantee", guarantee)
    producer.commit_transaction(30)
    site.produce([fraud(id="new")])
    site.wait_until_committed()
    wait_for(site.no_transaction_is_open)
    assert site.result_ids() == ["new"]


def test_a_subscribers_offset_past_the_last_stable_one_is_kept_too(site):
    metadata_of_a_worker(site)
    [alert, *_] = site.records("alerts")
    site.delete("alerts")
    site.create("alerts")
    site.produce([alert.value()], "alerts")
    producer = site.open_transaction("alerts", alert.value())
    commit(site, 2, topic="alerts", group="alerts-desk")
    assert site.run("alerts", "--group", "desk", "--exit-at-end").stdout == ""
    producer.abort_transaction(30)


def test_a_new_group_hears_of_records_that_were_deleted_before_it_began(site):
    site.create("transactions")
    site.produce(OLD)
    site.delete_before(2)
    assert "WARNING 2 earlier records" in site.worker().stderr
