"""What a consumer group commits for one input partition: an offset, and metadata about it.

While an output topic is offline, its outputs are deferred and the other topics continue. The committed offset
then stays at the first message with a deferred output. The metadata says how far each topic has been
written, so that reading those messages again publishes only what is missing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import orjson
from confluent_kafka import TopicPartition

from streamer.kafka.topic_state import TopicIdentity

METADATA_FORMAT = "checkpoint.v1"


class Checkpoint(NamedTuple):
    next_offset: int  # earlier messages have all their outputs written, except on the `deferred` topics
    deferred: Mapping[str, int] = {}  # by output topic, the first input offset that is not written to it

    def is_written(self, topic: str, offset: int) -> bool:
        return offset < self.deferred.get(topic, self.next_offset)

    def advance(self, read_offset: int, skipped: Mapping[str, int]) -> Checkpoint:
        """After publishing all before `read_offset`. `skipped` has each offline topic's first omission."""
        next_offset = max(self.next_offset, read_offset)
        deferred = {topic: max(offset, read_offset) for topic, offset in self.deferred.items()} | dict(
            skipped
        )
        return Checkpoint(
            next_offset, {topic: offset for topic, offset in deferred.items() if offset < next_offset}
        )

    def get_commit_offset(self) -> int:
        return min(self.deferred.values(), default=self.next_offset)


def encode_metadata(checkpoint: Checkpoint, identity: TopicIdentity | None, task_version: str) -> str:
    content: dict[str, object] = {"format": METADATA_FORMAT, "input": identity and list(identity)}
    if checkpoint.deferred:
        content |= {"version": task_version, **checkpoint._asdict()}
    return orjson.dumps(content).decode()


def decode_commit(
    committed: TopicPartition, task_version: str | None = None
) -> tuple[Checkpoint, TopicIdentity | None]:
    """Metadata that another program wrote, or none, means a plain offset.

    So does a deferral by another `task_version`, which may have routed the same messages to other topics.
    Then outputs are repeated, and none is lost.
    """
    checkpoint = Checkpoint(committed.offset)
    try:
        content = orjson.loads(committed.metadata or "")
        if content["format"] != METADATA_FORMAT:
            return checkpoint, None
        identity = content["input"] and TopicIdentity(*content["input"])
        if "deferred" in content and task_version in (None, content["version"]):
            stored = Checkpoint(content["next_offset"], content["deferred"])
            if stored.get_commit_offset() == committed.offset:  # else a tool has moved the offset
                checkpoint = stored
    except ValueError, KeyError, TypeError, AttributeError:
        return checkpoint, None
    return checkpoint, identity
