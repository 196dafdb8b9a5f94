"""What a worker or a subscriber writes beside each offset that it commits."""

import json
from dataclasses import asdict, dataclass, field
from typing import Self

from fraudcore.contract.messages import ModelIdentity
from fraudcore.kafka.identity import TopicIdentity


@dataclass(frozen=True)
class Tally:
    """What one worker has done since it started. Offsets also count records that got no score."""

    worker: str
    scored: int
    refused: int


@dataclass(frozen=True)
class CommitMetadata:
    topic: TopicIdentity
    """The topic that the offset was read in. Commits of 0.1.0 give only its id."""
    models: dict[str, ModelIdentity]
    """The models by role, live or shadow. A dashboard learns them here, even with no alert."""
    tally: Tally | None = field(default=None, compare=False)
    """A new tally alone is no reason to commit a partition that has not moved."""
    note: str = ""
    """It is for the group's next run."""

    def write(self) -> str:
        fields: dict[str, object] = {
            "topic_id": self.topic.topic_id,
            "topic": self.topic.name,
            "cluster_id": self.topic.cluster_id,
            "models": {role: asdict(model) for role, model in self.models.items()},
        }
        if self.tally:
            fields["tally"] = asdict(self.tally)
        if self.note:
            fields["note"] = self.note
        return json.dumps(fields)

    @classmethod
    def read(cls, metadata: str | None) -> Self | None:
        """Returns None for an offset that something else committed, such as Kafka's reset tool."""
        try:
            fields = json.loads(metadata or "")
            topic = TopicIdentity(fields.get("cluster_id"), fields.get("topic"), fields["topic_id"])
            models = {
                role: ModelIdentity(model["name"], model["hash"], model["last_training_time"])
                for role, model in fields["models"].items()
            }
            tally = None
            if counts := fields.get("tally"):
                tally = Tally(str(counts["worker"]), int(counts["scored"]), int(counts["refused"]))
        except (ValueError, TypeError, KeyError, AttributeError):
            return None
        return cls(topic, models, tally, str(fields.get("note", "")))
