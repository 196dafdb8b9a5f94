"""The broker and the commands, started in any order and left running."""

import signal
import socket
import sys
from contextlib import closing
from unittest import mock

import pytest
from confluent_kafka import Consumer, TopicPartition

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
from fraudstream.local_kafka.node import free_port
from tests.support.processes import Running, wait_for
from tests.support.site import Site, ask, confirmed_rows

KEEPING_1200 = [
    sys.executable,
    "-c",
    "import producer.trimming as t, fraudstream.cli.app as a; t.KEPT_RECORDS = 1200; a.main()",
]


def test_commands_that_start_before_the_broker_wait_for_it(java, scored, tmp_path):
    port = free_port()
    with Site(f"127.0.0.1:{port}") as site:
        dashboard = site.start("dashboard", "--http", "127.0.0.1:0")
        subscriber = site.start("alerts", "--from-beginning")
        replay = site.start("replay", scored.path, "--rate", "max")
        worker = site.worker(wait=False)
        for command in (dashboard, subscriber, replay, worker):
            command.until("Waiting for it")
        assert "Connecting to Kafka" in ask(worker, "/readyz")[1]
        site.enter_context(Running("broker", "--port", port, "--dir", tmp_path))
        subscriber.until("transaction_id", count=len(scored.alerts), timeout_s=120)
        wait_for(lambda: "transaction_id" in ask(dashboard, "/list")[1])


def test_a_port_that_hangs_up_as_dockers_does_is_waited_for():
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        with Running("alerts", "--broker", address) as subscriber:
            proxy.settimeout(10)
            while "Waiting for it" not in subscriber.stderr:
                proxy.accept()[0].close()
            assert "hung up" in subscriber.stderr


def test_ctrl_c_that_the_admin_client_has_wrapped_is_still_ctrl_c(site):
    cluster = Cluster(Kafka(site.broker))
    wrapped = SystemError("describe_topics returned a result with an exception set")
    wrapped.__cause__ = KeyboardInterrupt()
    cluster.admin = mock.Mock(wraps=cluster.admin)
    cluster.admin.describe_topics.side_effect = wrapped
    with pytest.raises(KeyboardInterrupt):
        cluster.describe(site.prefix + "transactions")


@pytest.mark.parametrize("command", ["worker", "dashboard"])
def test_a_teams_chargeback_producer_finds_its_topic(site, command):
    site.start(command, "--http", "127.0.0.1:0")
    wait_for(lambda: site.partitions("labels"), timeout_s=30)
    site.produce([b'{"transaction_id": "t-1", "fraud": true}'], "labels")


def test_the_local_broker_deletes_nothing_by_size_and_check_names_a_topic_that_would(site):
    for topic in site.run("create-topics").stdout.split():
        assert site.setting(topic.removeprefix(site.prefix), "retention.bytes") == "-1"
    assert "bytes a partition" not in site.run("check").stdout
    site.configure("transactions", "retention.bytes", "5000")
    site.configure("alerts", "retention.ms", "60000")
    site.configure("dead-letters", "cleanup.policy", "compact")
    said = site.run("check").stdout
    assert "transactions deletes past 5,000 bytes a partition" in said
    assert "alerts deletes records after 1 min" in said
    assert "dead-letters is compacted" in said


def test_a_looping_replay_deletes_only_what_was_read_and_waits_while_too_much_is_not(site):
    site.create("transactions")
    site.produce([b'{"id": "real"}'])
    with closing(Consumer(site.config | {"group.id": site.prefix + "onlooker"})) as onlooker:
        onlooker.commit(offsets=[TopicPartition(site.prefix + "transactions", 0, 1)])
        wait_for(lambda: onlooker.committed(site.partitions("transactions"), 10)[0].offset == 1)
    options = ["--synthetic", "--limit", 1000, "--loop", "--rate", 2000]
    replay = site.start("replay", *options, command=KEEPING_1200).until("waits for a worker")
    assert site.values("transactions")[0] == {"id": "real"}

    site.worker()
    replay.until(f"waits for group {site.prefix}onlooker")
    site.admin.delete_consumer_groups([site.prefix + "onlooker"])
    wait_for(lambda: site.ends()[0] > 30_000)
    replay.signal(signal.SIGINT)
    assert replay.process.wait(30) == 0
    site.wait_until_committed()
    assert next(site.records("transactions")).offset() > 10_000
    assert len(site.result_ids()) == confirmed_rows(replay.stderr)
    assert site.values("dead-letters") == [{"id": "real"}]
