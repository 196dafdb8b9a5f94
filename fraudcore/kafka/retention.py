"""Makes sure that a topic keeps its records for as long as they are needed."""

import logging
import math

from confluent_kafka import KafkaException
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    ResourceType,
)

from fraudcore.contract.durations import spell_span
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.errors import REQUEST_TIMEOUT_S

log = logging.getLogger(__name__)

FOR_EVER = math.inf


def keep_at_least(
    cluster: Cluster,
    topic: str,
    kept_s: float,
    *,
    needed_for: str = "history",
    dry_run: bool = False,
) -> None:
    """Lengthens a retention that is too short, or raises."""
    settings = cluster.settings(topic)
    if not settings and not cluster.is_embedded:
        log.warning(
            "Cannot see whether %s is kept long enough: grant DescribeConfigs on it.", topic
        )
    is_keyed_by_id = topic == cluster.kafka.topics.labels
    if "compact" in settings.get("cleanup.policy", "") and not is_keyed_by_id:
        raise SetupError(f"Topic {topic} is compacted, which loses history: make it `delete`.")
    kept_ms = int(settings.get("retention.ms", -1))
    if kept_ms < 0 or kept_ms >= 1000 * kept_s:
        return
    wanted_ms = -1 if kept_s == FOR_EVER else math.ceil(1000 * kept_s)
    entry = ConfigEntry("retention.ms", str(wanted_ms), incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource(ResourceType.TOPIC, topic, incremental_configs=[entry])
    answers = cluster.admin.incremental_alter_configs(
        [resource], request_timeout=REQUEST_TIMEOUT_S, validate_only=dry_run
    )
    try:
        answers[resource].result()
    except KafkaException as error:
        raise SetupError(
            f"Topic {topic} keeps records for {spell_span(kept_ms / 1000)}, which is too short for "
            f"{needed_for}, and that cannot be changed from here ({error.args[0].str()}): have "
            f"its retention.ms set to {wanted_ms}."
        ) from None
    if not dry_run:
        length = "ever" if kept_s == FOR_EVER else spell_span(kept_s)
        log.info("Topic %s now keeps records for %s, as %s needs.", topic, length, needed_for)
