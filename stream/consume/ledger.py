"""Which offsets may be committed. This is pure bookkeeping, with no Kafka or Faust in it."""

from fraudcore.kafka.offsets import Offsets


class Ledger:
    """One batch is out at a time. Its offsets count once it is acknowledged.

    Offsets are positions, not counts, so the gaps that transactions and compaction leave
    need no care. Every start of reading gets a new ledger.
    """

    def __init__(self, starts: Offsets) -> None:
        self.done = dict(starts)
        self._handed_out: Offsets = {}
        self._committed: Offsets = {}

    def hand_out(self, ends: Offsets) -> None:
        if self._handed_out:
            raise RuntimeError("a batch was fetched before the last one was acknowledged")
        self._handed_out = ends

    def acknowledge(self) -> None:
        for partition, end in self._handed_out.items():
            if partition in self.done:
                self.done[partition] = max(self.done[partition], end)
        self._handed_out = {}

    def forget(self) -> None:
        """Drops the offsets, so that none is ever committed. They belong to a log that is gone."""
        self.done = {}

    def uncommitted(self) -> Offsets:
        return {
            partition: end
            for partition, end in self.done.items()
            if self._committed.get(partition) != end
        }

    def mark_committed(self, offsets: Offsets) -> None:
        self._committed |= offsets
