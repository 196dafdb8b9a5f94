"""A second model on the same traffic. Its would-be alerts go to a topic of their own."""

from fraudcore.contract.messages import Alert
from stream.decide import decide
from stream.decode.batch import Batch
from stream.ops.reloader import ModelReloader
from stream.score import score


def shadow_alerts(
    live: Batch, shadow: ModelReloader, carry: tuple[str, ...]
) -> tuple[list[Alert], int]:
    """Also returns how many of the live model's records it refused. They are no dead letters."""
    model = shadow.model
    batch = live if live.schema == model.schema else shadow.decoder.decode(live.records)
    batch, scores = score(batch, model)
    shadow.accepted.add(batch.records)
    refused = len(live) - len(batch)
    return decide(batch, scores, model, carry), refused
