"""The ledger against a plain model: the set of records that have been handled."""

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from stream.consume.ledger import Ledger

PARTITIONS = range(3)


class Worker(RuleBasedStateMachine):
    @initialize(logs=st.tuples(*(st.sets(st.integers(0, 40)) for _ in PARTITIONS)))
    def start(self, logs):
        self.logs = [sorted(log) for log in logs]  # with gaps, as compaction and aborts leave
        self.handled = [set() for _ in PARTITIONS]
        self.committed = dict.fromkeys(PARTITIONS, 0)
        self.rebalance(set(PARTITIONS))

    @rule(partitions=st.sets(st.sampled_from(PARTITIONS)))
    def rebalance(self, partitions):
        self.position = {p: self.committed[p] for p in partitions}
        self.ledger, self.out = Ledger(self.position), None

    @precondition(lambda self: self.out is None)
    @rule(steps=st.dictionaries(st.sampled_from(PARTITIONS), st.integers(0, 9)))
    def fetch(self, steps):
        ends = {p: self.position[p] + step for p, step in steps.items() if p in self.position}
        self.out = {p: {o for o in self.logs[p] if self.position[p] <= o < ends[p]} for p in ends}
        self.position |= ends
        self.ledger.hand_out(ends)

    @precondition(lambda self: self.out is not None)
    @rule()
    def acknowledge(self):
        for partition, offsets in self.out.items():
            self.handled[partition] |= offsets
        self.out = None
        self.ledger.acknowledge()

    @rule(succeeds=st.booleans())
    def commit(self, succeeds):
        offsets = self.ledger.uncommitted()
        assert offsets.keys() <= self.position.keys()
        assert all(offset >= self.committed[p] for p, offset in offsets.items())
        if succeeds:
            self.committed |= offsets
            self.ledger.mark_committed(offsets)
            assert self.ledger.uncommitted() == {}
            if self.out is None:
                assert self.committed.items() >= self.position.items()

    @invariant()
    def no_commit_passes_a_record_that_was_not_handled(self):
        for p in PARTITIONS:
            assert {o for o in self.logs[p] if o < self.committed[p]} <= self.handled[p]


TestLedger = Worker.TestCase


def test_a_second_batch_cannot_overtake_an_unacknowledged_one():
    ledger = Ledger({0: 0})
    ledger.hand_out({0: 5})
    with pytest.raises(RuntimeError):
        ledger.hand_out({0: 9})
