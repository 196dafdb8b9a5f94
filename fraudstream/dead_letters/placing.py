"""Chooses the partition of a resubmitted record. History needs it to be that of the card."""

from contextlib import suppress

from fraudcore.contract.dead_letters import Cause
from fraudcore.errors import SetupError
from fraudcore.kafka.cluster import Cluster
from fraudcore.kafka.sender import BY_KEY
from stream.history.notes import read_latest_note


class Placing:
    """A record goes back to where its producer put it. Failing that, its key places it."""

    def __init__(self, cluster: Cluster) -> None:
        topic = cluster.kafka.topics.transactions
        self._by_origin = {f"{topic}[{number}]": number for number in cluster.partitions(topic)}
        self.settings: dict[str, str] = {}
        """With these, a producer places a key as the team's own producers do."""
        # A user who may not read the notes has no history to keep in place.
        with suppress(SetupError):
            if (note := read_latest_note(cluster)) and note.partitioner == "crc32":
                self.settings["partitioner"] = "consistent_random"

    def partition_for(self, cause: Cause) -> int:
        if cause.reason == "wrong_partition":
            return BY_KEY
        place, _, _ = cause.origin.rpartition("@")
        return self._by_origin.get(place, BY_KEY)
