"""A second model on the same traffic. Its would-be alerts go to a topic of their own."""

from fraudcore.contract.messages import Alert
from fraudcore.kafka.offsets import Offsets
from models.rules.decisions import Decisions
from stream.decide import decide
from stream.decode.batch import Batch
from stream.history.step import History
from stream.ops.reloader import ModelReloader
from stream.score import score


def shadow_alerts(
    decoded: Batch,
    live: Batch,
    shadow: ModelReloader,
    history: History,
    ends: Offsets,
    carry: tuple[str, ...],
) -> tuple[list[Alert], int]:
    """Also returns how many of the live model's records it refused. They are no dead letters.

    `decoded` is the live model's batch before its history step, and `live` is that batch as scored.
    """
    model = shadow.model
    batch = live
    if decoded.schema != model.schema:
        batch = history.add_to(shadow.decoder.decode(decoded.records), "shadow", ends)
    batch, scores = score(batch, model)
    shadow.accepted.add(batch.records)
    alerts = decide(batch, scores, Decisions.without_rules(model.alerts(scores)), model, carry)
    return alerts.raised, max(0, len(live) - len(batch))
