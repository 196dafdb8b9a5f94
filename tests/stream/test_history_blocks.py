"""Restoring from blocks, with no broker. The blocks are packed here as docs/history.md says."""

import json
import math
import struct

import numpy as np
import pytest
from confluent_kafka import Message

from fraudcore.contract.derived import Derived
from fraudcore.contract.schema import Schema
from fraudcore.errors import SetupError
from models.history.events import OFFSET, times_of
from models.history.tokens import Tokens
from stream.history.blocks import Heading, Stretch, write_blocks
from stream.history.notes import Note
from stream.history.partition import Partition
from stream.history.restoring import Restore, RestorePoint
from stream.history.saved import SavedHistory

SCHEMA = Schema((), card="card", derived=(Derived("visits", "same", 1000, field="shop"),))
HEADING = Heading.of(SCHEMA, epoch=0, log="in/id", writer="workers/live")


def block(first, end, **changes):
    """It has an event at each offset, whose time is that offset."""
    key = {"version": 1, "epoch": 0, "log": "in/id", "writer": "workers/live"}
    key |= {"roles": ["card", "time", "amount"], "fields": ["shop"]} | changes
    tokens = [9] * len(key["fields"])
    row = struct.Struct(f"<5Q2d{len(tokens)}Q")
    value = row.pack(first, end, 0, 0, 0, 0, 0, *[0] * len(tokens))
    for offset in range(first, end):
        value += row.pack(offset, 0, 0, 77, 2 * offset, offset, 1.5, *tokens)
    return Message("history", key=json.dumps(key, separators=(",", ":")).encode(), value=value)


def restored(blocks, offset, readable_from=0):
    """Returns the restored offsets, where reading goes on, and since when all is there."""
    saved, partition = SavedHistory(HEADING), Partition(SCHEMA, HEADING)
    saved.add(blocks)
    restore = Restore(partition, 0, saved, Note(secret="", partitions=1), Tokens())
    parts = list(restore.steps(RestorePoint(offset, readable_from)))
    offsets = [offset for events in parts for offset in events[:, OFFSET].tolist()]
    assert [time for events in parts for time in times_of(events)] == offsets
    return offsets, partition.next_offset, partition.live.coverage.whole_from


def test_a_worker_writes_the_documented_format():
    expected = block(3, 6)
    rows = np.frombuffer(expected.value(), "<u8").reshape(-1, 8)[1:]
    written = write_blocks(Stretch(HEADING, 3, 6, rows), record_limit=1_000_000)
    assert written == ([expected.key()], [expected.value()])


def test_blocks_fit_the_topics_limit_and_still_join_up():
    rows = np.frombuffer(block(0, 100).value(), "<u8").reshape(-1, 8)
    keys, values = write_blocks(Stretch(HEADING, 0, 100, rows), record_limit=1000)
    assert max(map(len, values)) + len(keys[0]) < 1000
    blocks = [Message("history", key=keys[0], value=value) for value in values]
    assert restored(blocks, 100) == (list(range(100)), 100, 2)


def test_repeats_a_zombies_late_block_and_what_is_past_the_commit_count_for_nothing():
    blocks = [block(0, 10), block(10, 25), block(10, 15), block(15, 40), block(10, 30)]
    assert restored(blocks, 33) == (list(range(33)), 33, 2)


def test_a_hole_is_read_again_if_it_can_be_and_is_otherwise_a_gap():
    blocks = [block(0, 10), block(20, 40)]
    assert restored(blocks, 40) == (list(range(10)), 10, 2)
    assert restored(blocks, 40, readable_from=15) == (list(range(10)), 15, math.inf)
    assert restored(blocks, 40, readable_from=20) == ([*range(10), *range(20, 40)], 40, 22)


def test_blocks_without_a_field_serve_only_where_nothing_better_can_be_had():
    without = block(0, 30, fields=[])
    assert restored([without], 30, readable_from=12) == (list(range(12)), 12, math.inf)
    assert restored([block(10, 30), without], 30, readable_from=30) == (list(range(30)), 30, 12)


def test_other_roles_an_earlier_epoch_and_stray_records_are_passed_over():
    strays = [Message("history", value=b"hello"), Message("history", key=b"[1]", value=b"")]
    others = [block(5, 9, roles=["account", "time", "amount"]), block(5, 9, epoch=-1)]
    assert restored([block(0, 5), *strays, *others], 9) == (list(range(5)), 5, 2)


def test_a_newer_format_is_refused():
    with pytest.raises(SetupError, match="upgrade"):
        restored([block(0, 5, version=2)], 5)
