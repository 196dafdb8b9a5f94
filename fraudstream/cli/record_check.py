"""The last steps of `check`: try the rules and the model on the topic's latest records."""

from collections import defaultdict

import numpy as np

from fraudcore.contract.feed_file import FeedFile
from fraudcore.contract.messages import Record
from fraudcore.errors import SetupError
from fraudstream.cli.terminal import plain
from models.drift import Likeness
from models.model import Model
from models.rules.file import RulesFile
from models.rules.names import Names
from models.rules.rulebook import Rulebook
from stream.decode.batch import Batch, Refusal
from stream.decode.decoder import Decoder
from stream.decode.decoders import Decoders
from stream.ops.absent_fields import unreported_fields

# A partition's last two records have to fit. An older one may be from before a producer's mend.
_LATEST_THAT_DECIDE = 2
_NO_TRANSACTION = ("deletion", "tombstone")


def check_records(records: list[Record], model: Model, decoder: Decoder, feed: FeedFile) -> Batch:
    batch = decoder.decode(records)
    refused = [
        (record, error) for record, error in batch.refused if error.reason not in _NO_TRANSACTION
    ]
    transactions = [*batch.records, *(record for record, _ in refused)]
    if not transactions:
        print("--  no records yet")
        return batch
    misfits = f"{len(refused)} of the {len(transactions)} latest records do not fit the model"
    if decisive := _among_the_very_latest(refused, transactions):
        raise SetupError(f"{misfits}: {_explain(decisive[0], decoder, feed)}")
    if refused:
        _, cause = refused[0]
        print(f"!!  {misfits}, though the very latest do: {plain(str(cause))}")
    else:
        print(f"ok  the {len(transactions)} latest records fit the model")
    likeness = Likeness(model)
    # The derived features are left empty, since only a worker has the history for them.
    derived = np.full((len(batch), len(model.schema.derived_names)), np.nan)
    likeness.add(np.hstack([batch.features, derived]))
    for warning in (*unreported_fields(batch, decoder.wanted), *likeness.warnings()):
        print(f"!!  {warning}")
    return batch


def check_rules(records: list[Record], model: Model, decoders: Decoders, file: RulesFile) -> None:
    names = Names(model.encoder.schema, lambda: decoders.field_names(records))
    rules = Rulebook(file, names)
    print(f"ok  rules {file.version}: {file.summary}")
    for doubt in rules.doubts:
        print(f"!!  {plain(doubt)}")


def _among_the_very_latest(refused: list[Refusal], transactions: list[Record]) -> list[Refusal]:
    offsets = defaultdict(list)
    for record in sorted(transactions, key=lambda record: record.offset()):
        offsets[record.partition()].append(record.offset())
    return [
        (record, error)
        for record, error in refused
        if record.offset() in offsets[record.partition()][-_LATEST_THAT_DECIDE:]
    ]


def _explain(refusal: Refusal, decoder: Decoder, feed: FeedFile) -> str:
    """Prints a feed file if one would help, and returns the rest of the error's message."""
    record, cause = refusal
    advice = decoder.causes.advice(record)
    if not advice.paths:
        return f"{cause} Check --model, --feed and --topic-prefix."
    print("--  if these paths are right, save them as a --feed file:\n")
    print(feed.with_paths(advice.paths).as_toml())
    return f"their fields are under other paths. {advice.about_the_unplaced()}"
