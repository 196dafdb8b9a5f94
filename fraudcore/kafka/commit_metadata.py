"""What a worker writes beside each offset that it commits."""

import json
from dataclasses import asdict, dataclass
from typing import Self

from fraudcore.contract.messages import ModelIdentity


@dataclass(frozen=True)
class CommitMetadata:
    topic_id: str
    """This tells the offsets from those of an earlier topic of the same name."""
    models: dict[str, ModelIdentity]
    """The models by role, live or shadow. A dashboard learns them here, even with no alert."""

    def write(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, metadata: str | None) -> Self | None:
        """Returns None for an offset that something else committed, such as Kafka's reset tool."""
        try:
            fields = json.loads(metadata or "")
            models = {
                role: ModelIdentity(model["name"], model["hash"], model["last_training_time"])
                for role, model in fields["models"].items()
            }
            return cls(fields["topic_id"], models)
        except (ValueError, TypeError, KeyError, AttributeError):
            return None
