"""A second model on the same traffic. Its would-be alerts go to a topic of their own."""

from fraudcore.contract.messages import Alert
from stream.decide import decide
from stream.decode.batch import Batch, decode
from stream.ops.reloader import ModelReloader
from stream.score import score


def shadow_alerts(
    live: Batch, shadow: ModelReloader, carry: tuple[str, ...]
) -> tuple[list[Alert], int]:
    """Also returns how many of the live model's records it refused. They are no dead letters."""
    model = shadow.model
    batch = live if live.schema == model.schema else decode(live.records, model.schema)
    batch, scores = score(batch, model)
    shadow.accepted.add(batch.records)
    refused = len(live.ids) - len(batch.ids)
    return decide(batch, scores, model, carry), refused
