"""A batch of Kafka messages that a consumer submits to an agent, and its confirmed offsets."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, cast

from confluent_kafka import Message, TopicPartition

from streamer.kafka.assignment import ExpiredRange, PartitionAssignment
from streamer.kafka.checkpoint import Checkpoint
from streamer.kafka.membership import MembershipGuard
from streamer.pipeline.messages import Headers, InputMessage
from streamer.schema.envelope import Source

log = logging.getLogger(__name__)


class BatchAbandonedError(Exception):
    """The batch ended before all its outputs were confirmed. The rest will be redelivered."""


class PendingCommit(NamedTuple):
    message_count: int
    checkpoints: dict[int, Checkpoint]
    offsets: dict[int, TopicPartition]


class ConsumedBatch:
    """With no `polled` messages, it only commits offsets past transaction markers and expired input."""

    def __init__(
        self,
        polled: Sequence[Message],
        assignment: PartitionAssignment,
        membership: MembershipGuard,
        generation: object = None,
        expired: Sequence[ExpiredRange] = (),
    ) -> None:
        self._polled: Sequence[Any] = polled
        self.polled_count = len(polled)  # tombstones included
        self.assignment = assignment
        self.membership = membership
        self.generation = generation  # the consumer's group metadata when it read these messages
        self.expired = expired
        self.messages = [
            _build_input_message(each, value) for each in polled if (value := each.value()) is not None
        ]
        self.confirmed_count = 0  # how many of `messages` have had every output acknowledged by the broker
        self.confirmed_offsets: dict[int, TopicPartition] = {}
        self.blocked_topics: frozenset[str] = frozenset()  # the producer is waiting for these
        self.is_abandoned = False  # the partitions are no longer assigned, so nothing more may be published
        self.done: Future[None] = Future()

    def prepare_commit(self, message_count: int) -> PendingCommit:
        """What to commit once the next `message_count` messages are published. Tombstones count as done."""
        last_messages = {}
        remaining = self.confirmed_count + message_count
        for message in self._polled:
            remaining -= message.value() is not None
            if remaining < 0:
                break
            last_messages[message.partition()] = message
        assignment = self.assignment
        read_offsets = {index: message.offset() + 1 for index, message in last_messages.items()}
        epochs = {index: message.leader_epoch() for index, message in last_messages.items()}
        checkpoints = assignment.compute_checkpoints(
            read_offsets if self._polled else assignment.read_offsets
        )
        offsets = {
            index: assignment.encode_commit(index, checkpoint, epochs.get(index))
            for index, checkpoint in checkpoints.items()
        }
        return PendingCommit(message_count, checkpoints, offsets)

    def confirm_commit(self, commit: PendingCommit) -> None:
        self.confirmed_count += commit.message_count
        # Replaced, not updated, because other threads read them.
        self.assignment.checkpoints = self.assignment.checkpoints | commit.checkpoints
        self.confirmed_offsets = self.confirmed_offsets | commit.offsets

    def raise_if_abandoned(self) -> None:
        if self.is_abandoned:
            raise BatchAbandonedError


def _build_input_message(message: Any, value: bytes) -> InputMessage:
    source: Source = {"topic": message.topic(), "partition": message.partition(), "offset": message.offset()}
    _, timestamp = message.timestamp()
    return InputMessage(
        value, source, message.key(), get_headers(message), timestamp if timestamp > 0 else None
    )


def get_headers(message: Message) -> Headers:
    try:
        return cast(Headers, message.headers() or ())
    except SystemError:  # how the client reports a name that is not UTF-8
        log.warning("Ignored the unreadable headers of a message on %s", message.topic())
        return ()
