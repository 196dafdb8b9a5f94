"""How many records to take at once, so that no batch outlasts a commit or the stall timer."""

LARGEST_BATCH = 2000
LONGEST_BATCH_S = 1.0


class BatchSize:
    """Goes by the slower of two costs: what the models may take, and what the last batch took.

    The first foresees a batch in which every record alerts. The second covers everything else,
    such as a processor that is throttled or a broker that is slow to take outputs.
    """

    def __init__(self, largest: int = LARGEST_BATCH) -> None:
        self._largest = largest
        self._last_record_s = 0.0

    def limit(self, worst_record_s: float) -> int:
        record_s = max(worst_record_s, self._last_record_s, LONGEST_BATCH_S / self._largest)
        return max(1, round(LONGEST_BATCH_S / record_s))

    def note_batch(self, records: int, took_s: float) -> None:
        self._last_record_s = took_s / records
