"""An event is what a card's history keeps of one transaction: a row of 64-bit words.

The kernel takes a matrix of them, and blocks on Kafka hold the same. _windows.c reads the columns
by position, and keeps only those from ID on.
"""

import numpy as np

from fraudcore.contract.arrays import Floats, Words
from fraudcore.contract.schema import Schema
from models.history.tokens import Tokens, partitions_of
from models.history.transactions import Transactions

OFFSET = 0
"""The record's offset in its partition. In a base, it is the event's own place."""
RUN = 1
"""The token of the replay that sent it, or LIVE."""
PARTITION_HASHES = 2
"""The card's murmur2 and crc32 hashes, encrypted so that they cannot give it away."""
CARD = 3
ID = 4
TIME = 5
AMOUNT = 6
FIELDS = 7
"""From here on, a token for each field that the features compare."""

LIVE = 0

_FROM_FILE = np.uint64(1)


def make_events(
    schema: Schema, transactions: Transactions, ids: Words, *, from_file: bool = False
) -> Words:
    """The columns before CARD are left at 0. An event `from_file` may yet come on the stream."""
    assert schema.card
    events = np.zeros((len(ids), FIELDS + len(schema.compared)), np.uint64)
    events[:, CARD] = transactions.keys[schema.card]
    events[:, ID] = ids | _FROM_FILE if from_file else ids & ~_FROM_FILE
    events[:, TIME] = transactions.times.view(np.uint64)
    events[:, AMOUNT] = transactions.amounts.view(np.uint64)
    for place, name in enumerate(schema.compared):
        events[:, FIELDS + place] = transactions.keys[name]
    return events


def times_of(events: Words) -> Floats:
    return events.view(np.float64)[:, TIME]


def partitions_of_events(events: Words, tokens: Tokens, partitioner: str, count: int) -> Words:
    """Where the partitioner puts each event's card, in a topic of `count` partitions."""
    card_hashes = tokens.encrypt(events[:, PARTITION_HASHES], events[:, CARD])
    return partitions_of(card_hashes, partitioner, count)
