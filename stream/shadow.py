"""A second model on the same traffic. Its would-be alerts go to a topic of their own."""

from fraudcore.contract.messages import Alert, ModelIdentity
from fraudcore.kafka.offsets import Offsets
from models.rules.decisions import Decisions
from stream.decide import Rival, decide
from stream.decode.batch import Batch
from stream.history.step import History
from stream.ops.reloader import ModelReloader
from stream.score import score


def shadow_alerts(
    decoded: Batch,
    live: Batch,
    live_model: ModelIdentity,
    shadow: ModelReloader,
    history: History,
    ends: Offsets,
    carry: tuple[str, ...],
) -> tuple[list[Alert], Rival]:
    """Also returns what the shadow has scored. The records that it refuses are no dead letters.

    `decoded` is the live model's batch before its history step, and `live` is that batch as scored.
    """
    model = shadow.model
    batch = live
    if decoded.schema != model.schema:
        batch = history.add_to(shadow.decoder.decode(decoded.records), "shadow", ends)
    batch, scores = score(batch, model)
    shadow.accepted.add(batch.records)
    decisions = Decisions.without_rules(model.alerts(scores))
    alerts = decide(batch, scores, decisions, model, carry, Rival(live_model, live.records))
    return alerts.raised, Rival(model.identity, batch.records)
