"""What a worker writes beside each offset that it commits."""

import json
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class CommitMetadata:
    topic_id: str
    """Tells these offsets from those of an earlier topic of the same name."""
    models: dict[str, Any]
    """By role, live or shadow. This is how a dashboard learns them, even with no alert."""

    def write(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, metadata: str | None) -> "CommitMetadata | None":
        """None for an offset that something else committed, such as Kafka's reset tool."""
        try:
            fields = json.loads(metadata or "")
            return cls(fields["topic_id"], fields["models"])
        except (ValueError, TypeError, KeyError):
            return None
