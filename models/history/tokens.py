"""A token stands for a card, an id or another value. It is a hash under a secret."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from fraudcore.contract.arrays import Words
from models.history.kernels import hashes

PARTITIONERS = ("murmur2", "crc32")
"""Java's clients place a key by the first, and librdkafka's by the second."""

_HALF_BITS = np.uint64(32)
_LOWER_HALF = np.uint64(2**32 - 1)


@dataclass(frozen=True)
class Tokens:
    secret: bytes = field(default=bytes(16), repr=False)
    """The default is only for tokens that never leave this process."""

    def of(self, texts: list[str]) -> Words:
        """An empty text gives 0."""
        return np.frombuffer(hashes.siphash_texts(self.secret, texts), np.uint64)

    def of_one(self, text: str) -> int:
        return int(self.of([text])[0])

    def encrypt(self, card_hashes: Words, cards: Words) -> Words:
        """Hides cards' partition hashes, which use no secret. Encrypting them again undoes it."""
        pads = hashes.siphash_words(self.secret, cards.astype("<u8").tobytes())
        return card_hashes ^ np.frombuffer(pads, np.uint64)

    @property
    def fingerprint(self) -> str:
        """It tells two secrets apart, and gives neither away."""
        return as_hex(self.of_one("the fingerprint of a secret"))


def as_hex(token: int) -> str:
    return f"{token:016x}"


def partition_hashes(cards: list[str]) -> Words:
    """Packs both partitioners' hashes of each card. They place it in a topic of any size."""
    murmur2 = np.frombuffer(hashes.murmur2_texts(cards), np.uint64)
    crc32 = np.fromiter(map(zlib.crc32, map(str.encode, cards)), np.uint64, len(cards))
    return murmur2 << _HALF_BITS | crc32


def partitions_of(card_hashes: Words, partitioner: str, partition_count: int) -> Words:
    hashed = card_hashes >> _HALF_BITS if partitioner == "murmur2" else card_hashes & _LOWER_HALF
    return hashed % np.uint64(partition_count)
