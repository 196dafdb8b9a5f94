"""Brokers die and stall under workers, replays and subscribers."""

import json
import signal
import sys
import time
from contextlib import ExitStack

import pytest
from confluent_kafka import ElectionType, TopicPartition

from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.settings import Kafka
from fraudstream.local_kafka.node import LocalKafka, free_port
from tests.support.clusters import kill, replicated, revive, running
from tests.support.faults import with_and_without_scores
from tests.support.misdirection import misdirecting
from tests.support.processes import Running, wait_for
from tests.support.records import fraud, transaction
from tests.support.site import Site, ask, confirmed_rows

PAST_SESSION_TIMEOUT_S = 12


@pytest.fixture(scope="module")
def node(java, tmp_path_factory):
    with running(LocalKafka(tmp_path_factory.mktemp("kafka"), free_port())) as [node]:
        yield node


@pytest.fixture
def site(node):
    with Site(node.address) as site:
        yield site
    node.process.send_signal(signal.SIGCONT)


class Busy:
    """A worker, a replay and a subscriber at work."""

    def __init__(self, site, scored, guarantee, *options):
        self.site, self.scored, self.guarantee = site, scored, guarantee
        self.subscriber = site.start("alerts", "--from-beginning")
        self.worker = site.worker("--guarantee", guarantee, *options)
        self.replay = site.load(scored, rate=500)
        site.wait_until_committed()

    def must_have_carried_on(self):
        site = self.site
        # What is on the topic now may all date from before the fault, and would prove nothing.
        before = wait_for(site.ends)
        wait_for(lambda: site.has_grown_everywhere(before), timeout_s=90)
        site.wait_until_committed(90)
        site.settle(self.replay, self.scored, duplicates_allowed=self.guarantee == "at-least-once")
        raised = sorted({alert["transaction_id"] for alert in site.values("alerts")})
        wait_for(lambda: self.subscriber.stdout.count("\n") >= len(raised))
        shown = [json.loads(line)["transaction_id"] for line in self.subscriber.stdout.splitlines()]
        assert sorted(shown) == raised
        assert self.worker.stop() == 0


def both_guarantees(stack, broker, publishes_scores, scored, *options):
    busy = []
    for guarantee in ("at-least-once", "exactly-once"):
        site = stack.enter_context(Site(broker, publishes_scores=publishes_scores))
        busy.append(Busy(site, scored, guarantee, *options))
    return busy


@with_and_without_scores
@pytest.mark.parametrize(
    ("session_ms", "away_s"), [(45_000, 0), (10_000, PAST_SESSION_TIMEOUT_S)], ids=["short", "long"]
)
def test_the_broker_is_killed_and_restarted(node, publishes_scores, scored, session_ms, away_s):
    with ExitStack() as stack:
        busy = both_guarantees(
            stack, node.address, publishes_scores, scored, "-X", f"session.timeout.ms={session_ms}"
        )
        kill(node)
        try:
            if away_s:
                time.sleep(away_s)  # the length of the outage is the fault
                for one in busy:
                    assert ask(one.worker, "/healthz")[0] == 200
                    assert "unreachable" in ask(one.worker, "/readyz")[1]
        finally:
            revive(node)
        for one in busy:
            one.must_have_carried_on()


@with_and_without_scores
def test_one_of_three_brokers_is_lost_and_with_it_a_partition_that_had_no_replica(
    java, publishes_scores, scored, tmp_path
):
    with running(*replicated(tmp_path)) as nodes, ExitStack() as stack:
        busy = both_guarantees(
            stack, ",".join(node.address for node in nodes), publishes_scores, scored
        )
        site = busy[0].site
        partitions = site.admin.list_topics(timeout=20).topics[site.prefix + "alerts"].partitions
        assert {len(partition.replicas) for partition in partitions.values()} == {3}
        assert site.setting("alerts", "min.insync.replicas") == "2"
        assert "!!" not in site.run("check").stdout
        frail = stack.enter_context(Site(site.broker))
        frail.create("transactions", partitions=3, replication=1)
        assert f"!!  topic {frail.prefix}transactions has one replica" in frail.run("check").stdout
        for partition in range(3):
            frail.produce([transaction(id=partition)], partition=partition)
        dashboard = site.start("dashboard", "--http", "127.0.0.1:0")
        wait_for(lambda: "read_at" in ask(dashboard, "/state")[1])
        kill(nodes[0])
        for one in busy:
            one.must_have_carried_on()
        now = time.time()
        wait_for(lambda: json.loads(ask(dashboard, "/state")[1])["state"]["read_at"] > now)
        worker = frail.worker()
        wait_for(lambda: "have no leader" in ask(worker, "/readyz")[1])
        wait_for(lambda: len(frail.values("scores")) == 2)
        revive(nodes[0])
        wait_for(lambda: len(frail.values("scores")) == 3)


ASKING_WITHOUT_A_PAUSE = """
import contextlib, sys, threading
from confluent_kafka import KafkaException
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.settings import Kafka
cluster = Cluster(Kafka(sys.argv[1]))
cluster.ensure_topics(["asked"])
def ask(request, arguments, answer):
    while True:
        with contextlib.suppress(KafkaException):
            request(*arguments, timeout_s=3)
            print(answer, flush=True)
commits = (cluster.commits, ("asking", "asked", [0]), "answered")
others = [(cluster.describe, ("asked",), ""), (cluster.spans, ("asked", [0]), "")]
for job in [commits] * 8 + others:
    threading.Thread(target=ask, args=job).start()
"""


def test_asking_for_a_groups_offsets_survives_the_death_of_its_coordinator(node):
    asking = [sys.executable, "-c", ASKING_WITHOUT_A_PAUSE]
    with Running(node.address, command=asking) as asker:
        for _ in range(3):
            asker.until("answered", count=asker.stdout.count("answered") + 100)
            kill(node)
            revive(node)
        asker.until("answered", count=asker.stdout.count("answered") + 100)


def test_a_cluster_that_cannot_coordinate_groups_is_named_as_the_cause(java, tmp_path):
    node = LocalKafka(tmp_path, free_port(), {"offsets.topic.replication.factor": 3})
    with running(node), Site(node.address) as site:
        assert "offsets.topic.replication.factor" in site.refusal("check")


@with_and_without_scores
def test_sigterm_keeps_its_deadline_while_the_broker_is_away(node, publishes_scores, scored):
    with ExitStack() as stack:
        busy = both_guarantees(stack, node.address, publishes_scores, scored)
        node.process.send_signal(signal.SIGSTOP)
        stack.callback(node.process.send_signal, signal.SIGCONT)
        for one in busy:
            one.worker.process.terminate()
        wait_for(lambda: not any(one.worker.alive for one in busy), timeout_s=10)
        assert [one.worker.process.returncode for one in busy] == [1, 1]


def test_replay_waits_out_a_stalled_broker_with_a_full_queue(site, node, scored):
    small_queue = ["-X", "queue.buffering.max.messages=50"]
    replay = site.start("replay", scored.path, "--rate", 1000, *small_queue).until("Run ")
    node.process.send_signal(signal.SIGSTOP)
    replay.until("Waiting for the broker")
    node.process.send_signal(signal.SIGCONT)
    assert replay.process.wait(60) == 0
    keys = [record.key() for record in site.records("transactions")]
    assert len(keys) == len(set(keys)) == confirmed_rows(replay.stderr) == 4000


def test_an_interrupted_replay_waits_for_a_slow_broker_to_confirm_what_was_sent(site, node, scored):
    replay = site.start("replay", scored.path, "--rate", 200)
    wait_for(lambda: sum(site.ends().values()) > 100)
    node.process.send_signal(signal.SIGSTOP)
    time.sleep(0.5)  # Rows that are sent in this time cannot be confirmed yet.
    replay.signal(signal.SIGINT)
    time.sleep(4)  # The length of the stall is the fault.
    node.process.send_signal(signal.SIGCONT)
    assert replay.process.wait(30) == 1
    assert confirmed_rows(replay.stderr) == len(site.values("transactions"))


def test_replay_that_fails_says_how_many_rows_were_confirmed(site, node, scored):
    replay = site.start("replay", scored.path, "--rate", 200, "-X", "message.timeout.ms=2000")
    landed = wait_for(lambda: sum(site.ends().values()) > 100 and sum(site.ends().values()))
    node.process.send_signal(signal.SIGSTOP)
    assert replay.process.wait(60) == 1
    node.process.send_signal(signal.SIGCONT)
    assert "did not take a record" in replay.stderr
    assert landed - 20 <= confirmed_rows(replay.stderr) <= len(site.values("transactions")) < 4000


def test_history_is_still_right_after_the_broker_is_killed_and_restarted(node, cards):
    with ExitStack() as stack:
        runs = []
        for guarantee in ("at-least-once", "exactly-once"):
            site = stack.enter_context(Site(node.address))
            worker = site.worker("--model", cards.model, "--guarantee", guarantee)
            runs.append((site, worker))
        options = ["--model", cards.model, "--rate", 2000]
        replays = [site.start("replay", cards.path, *options) for site, _ in runs]
        wait_for(lambda: all(sum(site.committed().values()) > 3000 for site, _ in runs))
        kill(node)
        time.sleep(PAST_SESSION_TIMEOUT_S)
        revive(node)
        for (site, worker), replay in zip(runs, replays, strict=True):
            assert replay.process.wait(90) == 0, replay.stderr
            site.wait_until_committed(90)
            wait_for(site.no_transaction_is_open)
            cards.assert_scored_as_offline(site.values("scores"), cards.table)
            assert worker.stop() == 0


def test_a_first_batch_that_the_broker_turns_away_is_not_lost(java, tmp_path, guarantee):
    """The client reports such a batch as delivered, once the broker has taken the next."""
    port, front = free_port(), free_port()
    node = LocalKafka(tmp_path, port, {"advertised.listeners": f"PLAINTEXT://127.0.0.1:{front}"})
    with ExitStack() as stack:
        is_held = stack.enter_context(misdirecting(front, port, "alerts"))
        stack.enter_context(running(node))
        site = stack.enter_context(Site(f"127.0.0.1:{front}", publishes_scores=False))
        site.create("transactions")
        site.create("alerts")
        site.worker("--guarantee", guarantee, "-X", "batch.num.messages=1")
        site.produce([fraud(id="first"), fraud(id="second")])
        site.wait_until_committed()
        assert is_held.is_set()
        repeated = ["second"] if guarantee == "at-least-once" else []
        assert site.result_ids() == ["first", "second", *repeated]


def test_a_topics_end_is_found_after_its_leader_has_changed(java, tmp_path):
    """No connection breaks when a cluster hands a partition back, so a client learns nothing."""
    nodes = replicated(tmp_path)
    with running(*nodes), Site(",".join(node.address for node in nodes)) as site:
        topic = site.prefix + "labels"
        operator = Cluster(Kafka(site.broker))
        operator.ensure_topics([topic])

        def partitions():
            return operator.admin.list_topics(topic, 10).topics[topic].partitions

        def first_partition():
            # Any broker may answer, and one may not have heard of the topic yet.
            return wait_for(partitions)[0]

        preferred = first_partition().leader
        nodes[preferred - 1].process.terminate()
        nodes[preferred - 1].process.wait()
        revive(nodes[preferred - 1])
        wait_for(lambda: len(first_partition().isrs) == 3)
        assert first_partition().leader != preferred
        site.produce([b"{}"], "labels")

        with Reader(Cluster(Kafka(site.broker)), topic, Start(), fixed=True) as reader:
            reader.mark_end()
            places = [TopicPartition(topic, 0)]
            operator.admin.elect_leaders(ElectionType.PREFERRED, places).result()
            wait_for(lambda: first_partition().leader == preferred)
            reader.mark_end()
            assert sum(reader.ends.values()) == 1
