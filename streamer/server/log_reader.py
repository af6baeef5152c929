"""Reads every partition of some topics from the offsets in the database, without joining a group."""

import logging
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition

from streamer.errors import Fault
from streamer.kafka.clients import create_consumer
from streamer.kafka.errors import describe_corrupt_message, is_corruption, is_fatal
from streamer.kafka.inspection import PartitionKey
from streamer.server.cluster_monitor import ClusterSnapshot, get_reader_group
from streamer.state.ingestion import ConsumedMessage
from streamer.state.settings import ServerSettings

log = logging.getLogger(__name__)

MAX_BATCH_MESSAGES = 2000


class StoredOffset(NamedTuple):
    next_offset: int
    topic_id: str | None

    def applies_to(self, topic_id: str | None) -> bool:
        return None in (self.topic_id, topic_id) or self.topic_id == topic_id


class LogReader:
    def __init__(self, settings: ServerSettings, topics: Collection[str], wait_ms: int) -> None:
        overrides = {
            "enable.auto.commit": "false",
            "enable.partition.eof": "true",
            "fetch.wait.max.ms": wait_ms,
        }
        self._consumer = create_consumer(settings, get_reader_group(settings), overrides)
        self._topics = topics
        self.topic_ids: dict[PartitionKey, str | None] = {}  # of each assigned partition
        self.positions: dict[PartitionKey, int] = {}  # the next offset that `read_batch` can return
        # The log has been truncated, so a stored offset beyond these messages does not cover them.
        self.rewound_partitions: set[PartitionKey] = set()

    def list_unassigned(self, snapshot: ClusterSnapshot) -> list[PartitionKey]:
        """New partitions, and those of a topic that was created again."""
        return [
            key
            for key in snapshot.end_offsets
            if key[0] in self._topics
            and (key not in self.topic_ids or self.topic_ids[key] != snapshot.topic_ids.get(key[0]))
        ]

    def assign_partitions(
        self, snapshot: ClusterSnapshot, stored: Mapping[PartitionKey, StoredOffset]
    ) -> None:
        for key in self.list_unassigned(snapshot):
            topic_id, start = snapshot.topic_ids.get(key[0]), snapshot.start_offsets[key]
            offset = stored[key].next_offset if key in stored and stored[key].applies_to(topic_id) else None
            if offset is not None and offset < start:
                log.error(
                    "Offsets %d to %d of %s:%d were deleted before the server read them",
                    offset,
                    start - 1,
                    *key,
                )
            if key in self.topic_ids:
                self._consumer.incremental_unassign([TopicPartition(*key)])
            self._consumer.incremental_assign([TopicPartition(*key, offset or OFFSET_BEGINNING)])
            self.topic_ids[key], self.positions[key] = topic_id, max(offset or 0, start)

    def read_batch(self, timeout_s: float) -> list[ConsumedMessage]:
        """Returns as soon as there is a message."""
        first = self._consumer.poll(timeout_s)
        messages: list[Any] = (
            [] if first is None else [first, *self._consumer.consume(MAX_BATCH_MESSAGES - 1, 0)]
        )
        batch, positions = [], self.positions
        for message in messages:
            key, offset = (message.topic(), message.partition()), message.offset()
            if (error := message.error()) is None:
                if offset < positions[key]:
                    self.rewound_partitions.add(key)
                positions[key] = offset + 1
                value, timestamp = message.value() or b"", message.timestamp()[1]
                batch.append(ConsumedMessage(*key, offset, message.key(), value, timestamp))
            elif error.code() == KafkaError._PARTITION_EOF:  # it is past any transaction markers
                if offset < positions[key]:
                    self.rewound_partitions.add(key)
                positions[key] = offset
            elif is_corruption(error):
                raise Fault(describe_corrupt_message(message))
            elif is_fatal(error):
                raise Fault(f"The server cannot read {key[0]}: {error.str()}")
            else:
                log.warning("Reading %s failed, and is retried: %s", key[0], error.str())
        return batch

    def has_unread(self, key: PartitionKey, offset: int) -> bool:
        """Whether the partition has `offset`, and `read_batch` has not returned it."""
        if self.positions.get(key, offset + 1) > offset:
            return False
        try:
            return self._consumer.get_watermark_offsets(TopicPartition(*key), 1.0)[1] > offset
        except KafkaException:
            return True

    def close(self) -> None:
        self._consumer.close()
