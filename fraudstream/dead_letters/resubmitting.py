"""Puts dead letters back on the transactions topic, each once, however a run ends.

A group remembers how far the runs have got. A run that is killed has sent more than it has
committed, so every commit but a run's last carries a note of when the run began. The next run
then looks on the transactions topic for what was sent since.
"""

import logging
import time
from collections.abc import Iterator

from fraudcore.contract import dead_letters
from fraudcore.contract.records import Content
from fraudcore.errors import RunError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.reader import Reader, Start
from fraudcore.kafka.sender import BY_KEY, Sender, TooLargeError
from fraudstream.dead_letters.placing import Placing
from fraudstream.dead_letters.reading import Letter, read_letters

log = logging.getLogger(__name__)

_UNFINISHED = "unfinished since "
_CLOCK_SKEW_MS = 300_000
_WAIT_S = 2
_LARGEST_RECORD = 1_000_000_000
_ALONE = {"compression.type": "zstd", "queue.buffering.max.kbytes": _LARGEST_RECORD // 1000}


class Resubmission:
    def __init__(self, cluster: Cluster, reader: Reader) -> None:
        """`reader` reads the dead letters, under the group that remembers the place."""
        self.resubmitted = 0
        self.too_large = 0
        self.cut = 0
        self.origins: set[str] = set()
        """The topics that the resubmitted records were first read from."""
        self._cluster = cluster
        self._reader = reader
        self._topics = cluster.kafka.topics
        self._record_limit = cluster.prepare_to_write([self._topics.transactions])
        self._placing = Placing(cluster)
        self._sender = Sender(cluster.kafka, self._record_limit, self._placing.settings)
        self._follows_a_killed_run = reader.note.startswith(_UNFINISHED)
        self._handled: set[str] = set()
        """The ids of letters. A killed run may have sent some, and kept copies of others."""

    def steps(self) -> Iterator[None]:
        """Each step is confirmed and committed when it yields. Call `finish` after the last."""
        note = self._reader.note
        if self._follows_a_killed_run:
            self._handled = self._find_sent(since_ms=int(note.removeprefix(_UNFINISHED)))
        else:
            note = f"{_UNFINISHED}{round(1000 * time.time())}"
        if not self._reader.caught_up:
            self._commit(note)
        for letters in read_letters(self._cluster, self._reader):
            for letter in letters:
                self._resubmit(letter)
            self._sender.confirm()
            self._commit(note)
            yield

    def finish(self) -> None:
        """The note stays while letters that a killed run has sent may still lie ahead."""
        if self._reader.caught_up or not self._follows_a_killed_run:
            self._commit(note="")

    def _commit(self, note: str) -> None:
        if not self._reader.commit(self._reader.positions, note):
            raise RunError("The place could not be saved. Run it again: nothing is sent twice.")

    def _find_sent(self, since_ms: int) -> set[str]:
        log.info("The last run did not finish. Looking for what it sent.")
        self._wait_for_open_transactions()
        start = Start(since_ms=since_ms - _CLOCK_SKEW_MS)
        sent: set[str] = set()
        with Reader(self._cluster, self._topics.transactions, start) as transactions:
            for records in transactions.backlog():
                sent.update(filter(None, map(dead_letters.resubmitted_from, records)))
        return sent

    def _wait_for_open_transactions(self) -> None:
        """What was sent behind another producer's open transaction cannot be read until it ends."""
        topic = self._topics.transactions
        partitions = self._cluster.partitions(topic)
        spans = self._cluster.spans(topic, partitions)
        while True:
            stable_ends = self._cluster.stable_ends(topic, partitions)
            if all(stable_ends[partition] >= span.end for partition, span in spans.items()):
                return
            log.info("Waiting for a producer's open transaction on %s.", topic)
            time.sleep(_WAIT_S)

    def _resubmit(self, letter: Letter) -> None:
        if letter.id in self._handled:
            return
        if self._follows_a_killed_run:
            self._handled.add(letter.id)
        if letter.cause.cut:
            log.warning("Only some of %r is left, so it is not resubmitted.", letter.cause.origin)
            self.cut += 1
            return
        self.origins.add(letter.cause.origin.partition("[")[0])
        record = dead_letters.restore(letter.content, letter.id)
        partition = self._placing.partition_for(letter.cause)
        if record.size <= self._record_limit:
            self._sender.send(self._topics.transactions, record, partition)
            self.resubmitted += 1
            return
        try:
            self._send_alone(self._topics.transactions, record, partition)
            self.resubmitted += 1
        except TooLargeError:
            log.warning("%r is too large for %s.", letter.cause.origin, self._topics.transactions)
            self._keep_for_the_next_run(letter)
            self.too_large += 1

    def _keep_for_the_next_run(self, letter: Letter) -> None:
        for record in letter.records:
            self._send_alone(self._topics.dead_letters, dead_letters.copy(record, letter.id))

    def _send_alone(self, topic: str, record: Content, partition: int = BY_KEY) -> None:
        """Lets the broker judge its size once compressed, as it may have been when it came."""
        self._sender.confirm()
        sender = Sender(self._cluster.kafka, _LARGEST_RECORD, _ALONE | self._placing.settings)
        sender.send(topic, record, partition)
        sender.confirm()
