"""When a backlog is trouble, and how large a batch may be."""

from stream.consume.batch_size import LARGEST_BATCH, BatchSize
from stream.ops.backlog import Backlog, Progress


def troubles(commits_at, ends_at, firsts_at=lambda second: [0, 0]):
    """The seconds of one minute in which a backlog with two partitions is reported."""
    backlog = Backlog(overdue_s=30)
    reported = []
    for second in range(60):
        commits = dict(enumerate(commits_at(second)))
        done = dict(enumerate(map(max, commits_at(second), firsts_at(second))))
        if backlog.note(Progress(commits, done, dict(enumerate(ends_at(second)))), second):
            reported.append(second)
    return reported


def test_a_group_that_keeps_up_is_no_trouble():
    assert troubles(lambda s: [s, s], lambda s: [s + 5, s + 5]) == []


def test_a_slow_worker_that_takes_its_partitions_in_turn_is_no_trouble():
    assert troubles(lambda s: [s, 0], lambda s: [1000, 1000]) == []


def test_one_stuck_partition_is_not_hidden_by_one_that_keeps_up():
    assert troubles(lambda s: [s, 0], lambda s: [s + 5, int(s >= 10)]) == list(range(40, 60))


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
