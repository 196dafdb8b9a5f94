"""History is right only if all of a card's transactions share a partition. This checks that."""

import logging
from collections.abc import Sequence

import numpy as np

from fraudcore.contract.arrays import Flags, Words
from fraudcore.contract.messages import Record
from fraudcore.errors import BadRecordError
from models.history.tokens import PARTITIONERS, partitions_of
from stream.history.notes import Notes

log = logging.getLogger(__name__)

REPLAYS_PARTITIONER = "murmur2"


class Placement:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    def misplaced(
        self,
        records: Sequence[Record],
        cards: list[str],
        card_hashes: Words,
        partitions: Words,
        is_replayed: Flags,
    ) -> Flags:
        """A record with no card may be anywhere."""
        count = self._notes.latest.partitions
        fits = {
            name: partitions_of(card_hashes, name, count) == partitions for name in PARTITIONERS
        }
        fits_live = fits[self._notes.latest.partitioner or "murmur2"]
        if self._notes.latest.partitioner is None and count > 1:
            # Until it is known, only a record that is keyed by its card can be trusted.
            pairs = zip(records, cards, strict=True)
            is_keyed = np.array([record.key() == card.encode() for record, card in pairs], bool)
            self._learn_partitioner(fits, is_keyed & ~is_replayed & (card_hashes != 0))
            partitioner = self._notes.latest.partitioner
            fits_live = fits[partitioner] if partitioner else fits_live & fits["crc32"] & is_keyed
        is_at_home = np.where(is_replayed, fits[REPLAYS_PARTITIONER], fits_live)
        return np.asarray(~is_at_home & (card_hashes != 0))

    def refusal(self, card_field: str) -> BadRecordError:
        message = (
            f"The record is not in its card's partition. Key records by {card_field}, as plain "
            "text with no spaces, or have `fraudstream rekey` do so."
        )
        if partitioner := self._notes.latest.partitioner:
            message += (
                f" History is placed by {partitioner}: if every producer now uses another "
                "partitioner, run `fraudstream history move`."
            )
        return BadRecordError("wrong_partition", message)

    def _learn_partitioner(self, fits: dict[str, Flags], is_trusted: Flags) -> None:
        """Learns the partitioner from the first record whose partition fits only one of them."""
        is_telling = is_trusted & (fits["murmur2"] != fits["crc32"])
        if not is_telling.any():
            return
        partitioner = "murmur2" if fits["murmur2"][is_telling.argmax()] else "crc32"
        while self._notes.latest.partitioner is None:
            self._notes.change(partitioner=partitioner)
        log.info("Cards are placed by %s.", self._notes.latest.partitioner)
