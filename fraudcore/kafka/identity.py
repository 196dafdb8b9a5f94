"""Tells a topic from an earlier one of the same name, and from its mirror on another cluster."""

import ctypes
import sys
from dataclasses import dataclass
from typing import Any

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


def take_topic_id(description: Any) -> str:
    """Takes the id out of the admin client's description of a topic, and frees it.

    confluent-kafka 2.16 forgets to release its own reference to the id. A worker asks for one at
    least every second, and would grow by 8 MB a day. The counts show if that reference is there.
    """
    topic_id, description.topic_id = description.topic_id, None
    held_only_here = object()
    if sys.getrefcount(topic_id) == sys.getrefcount(held_only_here) + 1:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(topic_id))
    return str(topic_id)
