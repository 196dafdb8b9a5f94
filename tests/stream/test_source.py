"""The assignment and the checkpoint, against a scripted consumer. No broker is needed."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
from confluent_kafka import KafkaError
from hypothesis import given
from hypothesis import strategies as st

from fraudcore.errors import RunError
from stream.consume.batch_size import BatchSize
from stream.consume.checkpoint import EARLY_COMMIT_S, MOST_FAILURES
from stream.consume.guarantees import GUARANTEES
from stream.consume.source import Source
from stream.ops.health import Health
from tests.support.scripted import ScriptedCluster, ScriptedConsumer


class Worker:
    """It writes one output for each record, commits at every fetch, and stands in for state."""

    def __init__(self, guarantee, ends=(3, 2)):
        self.cluster = ScriptedCluster(len(ends))
        self.cluster.ends = dict(enumerate(ends))
        self.consumer = ScriptedConsumer(self.cluster)
        self.guarantee = GUARANTEES[guarantee](self.cluster, self.consumer, "workers", 1000)
        self.guarantee.commit_interval_s = 0
        self.health = Health(stall_timeout_s=60)
        self.models = SimpleNamespace(identities=dict, switch=lambda: None, worst_record_s=0)
        self.source = Source(
            self.consumer,
            self.guarantee,
            self.cluster,
            self.health,
            self.models,
            BatchSize(),
            self,
        )
        self.restored_at = []
        self._expected = None
        self.source.subscribe()
        self.consumer.will_be_assigned(*self.cluster.ends)
        self.step()

    def must_restore(self, topic):
        return False

    def restore(self, starts):
        self._expected = dict(starts.offsets)
        self.restored_at.append(dict(starts.offsets))
        return starts.offsets

    def save(self, guarantee):
        pass

    def step(self, times=1, with_outputs=True):
        for _ in range(times):
            places = [(record.partition(), record.offset()) for record in self.source.fetch()]
            for partition, offset in places:
                assert offset == self._expected[partition]
                self._expected[partition] += 1
            if places and with_outputs:
                with self.guarantee.sending() as sender:
                    sender.send_all("alerts", places, places)
            self.source.acknowledge()
        return places


EVERY_RECORD = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]


@pytest.mark.parametrize(("backlog", "commits_early"), [(3, True), (100_000, False)])
def test_exactly_once_commits_early_for_its_outputs_but_not_in_a_backlog(backlog, commits_early):
    worker = Worker("exactly-once", ends=(0,))
    worker.step(2)
    worker.guarantee.commit_interval_s = 3600
    worker.cluster.ends[0] = backlog
    worker.step()
    time.sleep(EARLY_COMMIT_S)
    worker.step()
    assert len(worker.cluster.outputs) == (backlog if commits_early else 0)


@pytest.fixture
def worker(guarantee, monkeypatch):
    """Only its interval says when it commits, so that a slow step cannot bring a commit on."""
    monkeypatch.setattr("stream.consume.checkpoint.EARLY_COMMIT_S", math.inf)
    return Worker(guarantee)


def test_offsets_are_committed_with_their_outputs_and_not_before(worker):
    assert worker.step() == EVERY_RECORD
    assert (worker.cluster.committed, worker.cluster.outputs) == ({}, [])
    worker.source.finish()
    assert (worker.cluster.committed, worker.cluster.outputs) == ({0: 3, 1: 2}, EVERY_RECORD)


def test_a_batch_that_was_not_acknowledged_is_not_committed(worker):
    worker.source.fetch()
    worker.source.finish()
    assert worker.cluster.committed == {0: 0, 1: 0}


def test_a_refused_output_is_a_stop_and_a_start_from_the_last_commit(worker):
    worker.step()
    worker.cluster.refuses_outputs = True
    assert worker.step() == EVERY_RECORD
    assert worker.restored_at == [{0: 0, 1: 0}, {0: 0, 1: 0}]
    worker.cluster.refuses_outputs = False
    worker.step()
    assert (worker.cluster.committed, worker.cluster.outputs) == ({0: 3, 1: 2}, EVERY_RECORD)


def test_it_gives_up_on_outputs_that_are_refused_time_after_time(worker):
    worker.cluster.refuses_outputs = True
    worker.step(MOST_FAILURES)
    with pytest.raises(RunError, match="Gave up after 5 tries"):
        worker.step()
    assert worker.cluster.committed == {}


def test_failures_that_have_passed_do_not_add_up_on_a_feed_without_alerts():
    worker = Worker("exactly-once")
    for _ in range(2 * MOST_FAILURES):
        worker.cluster.ends[0] += 1
        worker.cluster.refuses_commits = True
        worker.step(2, with_outputs=False)
        worker.cluster.refuses_commits = False
        worker.step(2, with_outputs=False)
    assert worker.cluster.committed == worker.cluster.ends


def test_a_revocation_commits_and_drops_the_records_that_came_with_it(worker):
    worker.step()
    worker.cluster.ends[0] = 4
    worker.consumer.will_be_revoked()
    assert worker.step() == []
    assert (worker.cluster.committed, worker.source.partitions) == ({0: 3, 1: 2}, [])
    assert worker.health.why_unready() == "Joining the group."
    worker.consumer.will_be_assigned(0)
    assert worker.step(2) == [(0, 3)]


def test_a_worker_that_the_group_gave_up_on_commits_nothing(worker):
    worker.guarantee.commit_interval_s = 1000
    worker.step(2)
    worker.cluster.ends[0] = 4
    worker.step()
    worker.consumer.will_be_lost()
    worker.step()
    worker.source.finish()
    assert (worker.cluster.committed, worker.source.partitions) == ({0: 3, 1: 2}, [])


def test_a_fatal_error_ends_the_worker(worker):
    worker.consumer.will_report(KafkaError._FATAL)
    with pytest.raises(RunError, match="Cannot read"):
        worker.step()


def test_the_end_of_a_partition_is_committed_past_its_last_record(worker):
    worker.consumer.will_report(KafkaError._PARTITION_EOF, partition=1, offset=9)
    worker.step(2)
    assert worker.cluster.committed == {0: 3, 1: 9}


def test_records_that_retention_took_are_counted_and_the_rest_are_read(worker):
    worker.step(2)
    worker.cluster.firsts[0], worker.cluster.ends[0] = 7, 8
    worker.consumer.will_report(KafkaError._AUTO_OFFSET_RESET)
    assert worker.step(2) == [(0, 7)]
    assert worker.health.records_lost == 4


def test_a_gap_that_is_found_again_before_a_commit_is_counted_once(worker):
    worker.step(2)
    worker.cluster.firsts[0], worker.cluster.ends[0] = 7, 8
    worker.guarantee.commit_interval_s = 3600
    for _ in range(2):
        worker.consumer.will_be_lost()
        worker.consumer.will_be_assigned(0, 1)
        assert worker.step(3) == [(0, 7)]
    assert worker.health.records_lost == 4


def test_a_partition_without_a_leader_waits_and_holds_no_other_up(worker):
    worker.cluster.leaderless = [0]
    assert worker.step() == [(1, 0), (1, 1)]
    worker.cluster.leaderless = []
    assert worker.step() == [(0, 0), (0, 1), (0, 2)]


def test_a_topic_made_again_is_read_from_its_start_and_the_old_outputs_stand(worker):
    worker.step(2)
    worker.cluster.ends[0] = 4
    worker.step()
    worker.cluster.identity = replace(worker.cluster.identity, topic_id="second")
    assert len(worker.step()) == 6
    assert worker.cluster.outputs == [*EVERY_RECORD, (0, 3)]


def test_a_failover_under_a_running_worker_keeps_the_mirrors_offsets(worker):
    worker.step(2)
    worker.cluster.ends[0] = 4
    worker.step()
    worker.cluster.identity = replace(worker.cluster.identity, cluster_id="other", topic_id="other")
    worker.cluster.commits[0].offset = 1
    assert worker.step() == [(0, 1), (0, 2), (0, 3)]


def test_a_topic_id_that_becomes_real_interrupts_nothing_and_is_then_known(worker):
    real = worker.cluster.identity
    worker.cluster.identity = replace(real, topic_id="A" * 22)
    worker.step(2)
    worker.cluster.identity = real
    assert (worker.step(2), worker.restored_at) == ([], [{0: 0, 1: 0}])
    worker.cluster.identity = replace(real, topic_id="second")
    assert worker.step() == EVERY_RECORD


def test_a_costly_model_gets_small_batches(worker):
    worker.models.worst_record_s = 0.5
    assert worker.step() == EVERY_RECORD[:2]


FAULTS = ("write", "refuse outputs", "refuse commits", "mend", "revoke", "lose", "reset", "none")


@pytest.mark.parametrize("guarantee", GUARANTEES)
@given(faults=st.lists(st.tuples(st.sampled_from(FAULTS), st.sets(st.integers(0, 1))), max_size=30))
def test_no_run_of_faults_loses_an_output_or_repeats_one_in_exactly_once(guarantee, faults):
    worker = Worker(guarantee)
    cluster, consumer = worker.cluster, worker.consumer
    with suppress(RunError):
        for fault, partitions in faults:
            match fault:
                case "write":
                    for partition in partitions:
                        cluster.ends[partition] += 2
                case "refuse outputs":
                    cluster.refuses_outputs = True
                case "refuse commits":
                    cluster.refuses_commits = True
                case "mend":
                    cluster.refuses_outputs = cluster.refuses_commits = False
                case "revoke" | "lose":
                    consumer.will_be_revoked() if fault == "revoke" else consumer.will_be_lost()
                    consumer.will_be_assigned(*partitions)
                case "reset":
                    consumer.will_report(KafkaError._AUTO_OFFSET_RESET)
            worker.step()
    committed = {(number, at) for number, end in cluster.committed.items() for at in range(end)}
    assert committed <= set(cluster.outputs)
    if guarantee == "exactly-once":
        assert sorted(cluster.outputs) == sorted(committed)
