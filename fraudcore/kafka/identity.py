"""Tells a topic from an earlier one of the same name, and from its mirror on another cluster."""

from dataclasses import dataclass

# Kafka before 2.8, and some other brokers, give every topic the id of all zeros.
_UNKNOWN_IDS = ("", "AAAAAAAAAAAAAAAAAAAAAA")


@dataclass(frozen=True)
class TopicIdentity:
    cluster_id: str | None
    name: str | None
    topic_id: str

    def differs_from(self, other: "TopicIdentity") -> bool:
        """Whether the two are known to be different logs. An unknown id proves nothing."""
        if self.topic_id in _UNKNOWN_IDS or other.topic_id in _UNKNOWN_IDS:
            return False
        return self.topic_id != other.topic_id

    def replaces(self, earlier: "TopicIdentity") -> bool:
        """Whether `earlier` was deleted and this topic made in its place.

        A mirror also has another id, but it is on another cluster or under another name, and the
        offsets that came with it have been translated. A commit of 0.1.0 does not say where it was
        made, and to score records twice is better than to skip them.
        """
        if earlier.name is None:
            return self.differs_from(earlier)
        is_same_place = (self.cluster_id, self.name) == (earlier.cluster_id, earlier.name)
        return is_same_place and self.differs_from(earlier)
