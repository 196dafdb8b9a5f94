"""Rebuilds a partition's history from its saved blocks.

The base comes first, then any topics that the feed was on before, and then the present one. What
the blocks lack is read again from the transactions topic, as far as that still has it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fraudcore.contract.arrays import Floats, Words
from models.history.events import CARD, LIVE, RUN, partitions_of_events, times_of
from models.history.tokens import Tokens
from stream.history.blocks import Stretch
from stream.history.coverage import Coverage
from stream.history.notes import Note
from stream.history.partition import Partition
from stream.history.saved import SavedHistory

BASE_WRITER = "base"
_LAST_FEW = 5
_JUDGED_EVENTS = 100_000


@dataclass(frozen=True)
class RestorePoint:
    offset: int
    """The group goes on from here, so history must hold all before it and nothing after."""
    readable_from: int
    """The transactions from here on can be read again."""


class Restore:
    """`steps` does the work, and yields the events as they are put into the partition."""

    def __init__(
        self, partition: Partition, number: int, saved: SavedHistory, note: Note, tokens: Tokens
    ) -> None:
        self._partition = partition
        self._number = number
        self._saved = saved
        self._note = note
        self._tokens = tokens

    def steps(self, resumption: RestorePoint) -> Iterator[Words]:
        by_log = self._saved.stretches()
        present = by_log.pop(self._partition.heading.log, [])
        if base := self._note.base:
            yield from self._restore_base(by_log.pop(base.name, []))
        for stretches in by_log.values():
            if stretches and stretches[0].heading.writer != BASE_WRITER:
                yield from self._restore(stretches)
                self._note_end_of_a_topic(stretches[-1])
        present = self._usable(present, resumption)
        yield from self._restore(present)
        restored_until = present[-1].end if present else 0
        if present and restored_until < resumption.readable_from:
            self._partition.note_gap()
        self._partition.start_at(max(restored_until, resumption.readable_from))

    def _restore_base(self, stretches: list[Stretch]) -> Iterator[Words]:
        base = self._note.base
        assert base
        for stretch in stretches:
            for events in stretch.events(self._partition.heading.fields):
                events = self._at_home(events)
                self._partition.remember(events)
                yield events
        usable = [one for one in stretches if self._saved.has_every_field(one.heading)]
        is_all_there = sum(one.end - one.first for one in usable) == base.counts[self._number]
        coverage = self._partition.live.coverage = Coverage()
        if is_all_there and base.whole_from is not None:
            coverage.whole_from = base.whole_from
            times = _latest_times(stretches[-1]) if stretches else np.array([base.whole_from])
            coverage.note_source_change(times, base.ends_at)

    def _at_home(self, events: Words) -> Words:
        """A base that was written before the partitioner was known has cards in both places."""
        if self._note.partitioner is None:
            return events
        partitions = partitions_of_events(
            events, self._tokens, self._note.partitioner, self._note.partitions
        )
        return np.asarray(events[partitions == self._number])

    def _restore(self, stretches: list[Stretch]) -> Iterator[Words]:
        until = stretches[0].first if stretches else 0
        for stretch in stretches:
            if stretch.first > until:
                self._partition.note_gap()
            for events in stretch.events(self._partition.heading.fields):
                self._partition.remember(events)
                yield events
            if not self._saved.has_every_field(stretch.heading):
                self._partition.note_gap()
            until = stretch.end

    def _note_end_of_a_topic(self, last: Stretch) -> None:
        times = _latest_times(last)
        if len(times):
            self._partition.live.coverage.note_source_change(
                times, float(np.median(times[-_LAST_FEW:]))
            )
        else:
            self._partition.note_gap()

    def _usable(self, stretches: list[Stretch], resumption: RestorePoint) -> list[Stretch]:
        """Stops at the first thing missing, a range or a field, that reading again can mend.

        A stretch that lacks a field is kept only for offsets that can no longer be read.
        """
        usable: list[Stretch] = []
        for stretch in stretches:
            is_full = self._saved.has_every_field(stretch.heading)
            stretch = stretch.between(0, resumption.offset if is_full else resumption.readable_from)
            until = usable[-1].end if usable else 0
            if stretch.first > max(until, resumption.readable_from):
                break
            if stretch.first < stretch.end:
                usable.append(stretch)
        return usable


def _latest_times(stretch: Stretch) -> Floats:
    rows = stretch.rows[-_JUDGED_EVENTS:].astype(np.uint64)
    return times_of(rows[(rows[:, CARD] != 0) & (rows[:, RUN] == LIVE)])
