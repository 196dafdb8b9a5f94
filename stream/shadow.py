"""A second model on the same traffic. Its would-be alerts go to a topic of their own."""

from fraudcore.contract.messages import Alert
from stream.decide import decide
from stream.decode.batch import Batch, decode
from stream.ops.reloader import ModelReloader
from stream.score import score


def shadow_alerts(
    live: Batch, slot: ModelReloader, carry: tuple[str, ...]
) -> tuple[list[Alert], int]:
    """Also returns how many of the live model's records it refused. They are no dead letters."""
    model = slot.model
    batch = live if live.schema == model.schema else decode(live.records, model.schema)
    batch, scores = score(batch, model)
    slot.note_accepted(batch.records)
    return decide(batch, scores, model, carry), len(live.ids) - len(batch.ids)
