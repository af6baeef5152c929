"""A consumer's partitions between two rebalances: where each starts, and how far it is read and written."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException, TopicPartition

from streamer.kafka.checkpoint import Checkpoint, decode_commit, encode_metadata
from streamer.kafka.topic_state import TopicIdentity
from streamer.schema.envelope import Source

REQUEST_TIMEOUT_SECONDS = 1.0


class ExpiredRange(NamedTuple):
    """Input that retention deleted before it was read."""

    topic: str
    partition: int
    first_offset: int
    offset_count: int  # transaction markers and compacted messages have offsets too


class PartitionAssignment:
    """The consumer's thread uses it between batches, and the agent's thread during one."""

    def __init__(self, topic: str, partitions: Iterable[int], task_version: str) -> None:
        self.topic = topic
        self.identity: TopicIdentity | None = None
        self.partition_count = 0  # of the topic, where it is known
        self.is_positioned = False
        self.has_lost_commit = False  # the group lacks a confirmed commit, so the input must be read again
        self.has_stale_offset = False  # one that was committed for a deleted topic of the same name
        self.read_offsets: dict[int, int] = {}  # by partition, the next offset to read, where it is known
        self.checkpoints: dict[int, Checkpoint] = {}  # by partition, what is confirmed
        self.offline_topics: dict[str, float] = {}  # output topics, with the monotonic time of their retry
        self.partitions = [TopicPartition(topic, index) for index in sorted(partitions)]
        self._task_version = task_version
        self._has_mixed_versions = False  # outputs were deferred under an earlier `_task_version`
        self._skipped_offsets: defaultdict[int, dict[str, int]] = defaultdict(dict)

    def seek_to_start(self, consumer: Consumer, identity: TopicIdentity | None, *, at_latest: bool) -> None:
        """Call it again after a KafkaException."""
        self.identity = identity
        for committed in self.partitions and consumer.committed(self.partitions, REQUEST_TIMEOUT_SECONDS):
            if committed.error:
                raise KafkaException(committed.error)
            index = committed.partition
            checkpoint, committed_identity = decode_commit(committed, self._task_version)
            if identity and identity.replaces(committed_identity):
                self.has_stale_offset = True
                self._seek(consumer, index, 0)
            elif committed.offset >= 0:
                self.checkpoints[index], self.read_offsets[index] = checkpoint, committed.offset
                self.identity = self.identity or committed_identity
            elif at_latest:
                partition = TopicPartition(self.topic, index)
                self._seek(
                    consumer, index, consumer.get_watermark_offsets(partition, REQUEST_TIMEOUT_SECONDS)[1]
                )
        self.is_positioned = True

    def record_poll(self, consumer: Consumer, messages: Sequence[Any]) -> list[ExpiredRange]:
        """Advances `read_offsets`. librdkafka skips expired offsets with no error, so they are found here."""
        expired = []
        for position in consumer.position(self.partitions):
            index = position.partition
            # Every fetch response updates the cached value.
            log_start = consumer.get_watermark_offsets(position, cached=True)[0]
            if index not in self.read_offsets and max(log_start, position.offset) < 0:
                continue
            previous = self.read_offsets.get(index, max(position.offset, log_start))
            # Prefetched messages can still arrive, until a poll returns nothing.
            next_offset = (
                max(previous, position.offset) if messages else max(previous, position.offset, log_start)
            )
            if log_start > previous:
                end = min(log_start, next_offset)
                delivered = {each.offset() for each in messages if each.partition() == index}
                if offset_count := end - previous - sum(offset < end for offset in delivered):
                    first_offset = next(each for each in range(previous, end) if each not in delivered)
                    expired.append(ExpiredRange(self.topic, index, first_offset, offset_count))
            is_truncated = 0 <= position.offset < previous and any(
                each.partition() == index for each in messages
            )
            if is_truncated:  # the client has gone back, and these offsets now hold other messages
                self.checkpoints.pop(index, None)
                self._skipped_offsets.pop(index, None)
            self.read_offsets[index] = position.offset if is_truncated else next_offset
        return expired

    def set_task_version(self, task_version: str) -> None:
        """Call it before each batch.

        Another version may route a message to a topic that the checkpoint counts as written. Until nothing
        is deferred, outputs are therefore repeated instead of skipped.
        """
        is_changed = task_version != self._task_version
        self._has_mixed_versions = (is_changed or self._has_mixed_versions) and self.has_deferred_outputs()
        self._task_version = task_version

    def is_published(self, source: Source) -> bool:
        """Whether the message at `source` has been through the publisher, with any outputs deferred."""
        checkpoint = self.checkpoints.get(source["partition"])
        return checkpoint is not None and source["offset"] < checkpoint.next_offset

    def is_written(self, source: Source, topic: str) -> bool:
        checkpoint = self.checkpoints.get(source["partition"])
        if checkpoint is None or self._has_mixed_versions:
            return False
        return checkpoint.is_written(topic, source["offset"])

    def has_deferred_outputs(self) -> bool:
        return any(checkpoint.deferred for checkpoint in self.checkpoints.values())

    def defer_output(self, source: Source, topic: str) -> None:
        skipped = self._skipped_offsets[source["partition"]]
        skipped[topic] = min(source["offset"], skipped.get(topic, source["offset"]))

    def compute_checkpoints(self, read_offsets: Mapping[int, int]) -> dict[int, Checkpoint]:
        """The checkpoints that change once all messages before `read_offsets` are published."""
        checkpoints = {
            index: self.checkpoints.get(index, Checkpoint(offset)).advance(
                offset, self._skipped_offsets[index]
            )
            for index, offset in read_offsets.items()
        }
        return {index: each for index, each in checkpoints.items() if each != self.checkpoints.get(index)}

    def encode_commit(self, index: int, checkpoint: Checkpoint, leader_epoch: int | None) -> TopicPartition:
        """`leader_epoch` lets the next consumer notice a log that was truncated under the offset."""
        task_version = "mixed" if self._has_mixed_versions else self._task_version
        metadata = encode_metadata(checkpoint, self.identity, task_version)
        epoch = -1 if leader_epoch is None or checkpoint.deferred else leader_epoch
        return TopicPartition(self.topic, index, checkpoint.get_commit_offset(), metadata, epoch)

    def _seek(self, consumer: Consumer, index: int, offset: int) -> None:
        consumer.seek(TopicPartition(self.topic, index, offset))
        self.read_offsets[index] = offset
