"""Which offsets may be committed. Pure bookkeeping: it knows neither Kafka nor Faust."""

Offsets = dict[int, int]
"""For each partition, the offset of the next record to read."""


class Ledger:
    """One batch is out at a time. Its offsets count once it is acknowledged.

    Offsets are positions, not counts, so the gaps that transactions and compaction leave
    need no care. A new assignment gets a new ledger.
    """

    def __init__(self, starts: Offsets) -> None:
        self.done = dict(starts)
        self._out: Offsets = {}
        self._committed: Offsets = {}

    def hand_out(self, ends: Offsets) -> None:
        if self._out:
            raise RuntimeError("a batch was fetched before the last one was acknowledged")
        self._out = ends

    def acknowledge(self) -> None:
        for partition, end in self._out.items():
            if partition in self.done:
                self.done[partition] = max(self.done[partition], end)
        self._out = {}

    def uncommitted(self) -> Offsets:
        return {p: end for p, end in self.done.items() if self._committed.get(p) != end}

    def mark_committed(self, offsets: Offsets) -> None:
        self._committed |= offsets
