"""When a backlog is trouble, and how large a batch may be."""

from stream.consume.batch_size import LARGEST_BATCH, BatchSize
from stream.ops.backlog import Backlog, Progress


def troubles(commits_at, ends_at, firsts_at=lambda second: [0, 0], stable_at=None, seconds=60):
    """The seconds in which a backlog with two partitions is reported."""
    backlog = Backlog(overdue_s=30)
    reported = []
    for second in range(seconds):
        commits = dict(enumerate(commits_at(second)))
        done = dict(enumerate(map(max, commits_at(second), firsts_at(second))))
        ends = dict(enumerate(ends_at(second)))
        stable_ends = dict(enumerate((stable_at or ends_at)(second)))
        if backlog.note(Progress(commits, done, stable_ends, ends), second):
            reported.append(second)
    return reported


def test_a_group_that_keeps_up_is_no_trouble():
    assert troubles(lambda s: [s, s], lambda s: [s + 5, s + 5]) == []


def test_a_slow_worker_that_takes_its_partitions_in_turn_is_no_trouble():
    assert troubles(lambda s: [s, 0], lambda s: [1000, 1000]) == []


def test_one_stuck_partition_is_not_hidden_by_one_that_keeps_up():
    assert troubles(lambda s: [s, 0], lambda s: [s + 5, int(s >= 10)]) == list(range(40, 60))


def test_one_stuck_partition_is_not_hidden_for_ever_by_one_that_stays_behind():
    found = troubles(lambda s: [s, 0], lambda s: [s + 50, 1], seconds=400)
    assert found == list(range(300, 400))


def test_an_open_transaction_is_trouble_only_once_it_has_hung():
    found = troubles(lambda s: [0, 0], lambda s: [9, 0], stable_at=lambda s: [0, 0], seconds=400)
    assert found == list(range(300, 400))


def test_retention_is_not_taken_for_progress():
    found = troubles(lambda s: [0, 0], lambda s: [1000, 0], firsts_at=lambda s: [s, 0])
    assert found == list(range(30, 60))


def test_a_batch_shrinks_after_a_slow_one_and_grows_again():
    size = BatchSize()
    assert size.limit(worst_record_s=0) == LARGEST_BATCH
    size.note_batch(records=2000, took_s=8)
    assert size.limit(worst_record_s=0) == 250
    size.note_batch(records=250, took_s=0.01)
    assert size.limit(worst_record_s=0) == LARGEST_BATCH
    assert size.limit(worst_record_s=60) == 1
