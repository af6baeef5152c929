"""Reads the stored and the new messages of some topics, without joining a group or committing an offset."""

import heapq
import time
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, Message, TopicPartition

from streamer.errors import Fault
from streamer.kafka.cluster import ClusterClient

PartitionKey = tuple[str, int]
TOPIC_REFRESH_SECONDS = 5


class TopicWatcher:
    def __init__(self, cluster: ClusterClient, topics: Collection[str]) -> None:
        self._cluster, self._topics = cluster, topics
        self._end_offsets: dict[PartitionKey, int] = {}

    def list_partitions(self) -> list[PartitionKey]:
        topic_metadata = self._cluster.refresh_metadata().topics
        return [
            (name, index)
            for name in self._topics
            if name in topic_metadata
            for index in topic_metadata[name].partitions
        ]

    def get_max_end_offset(self) -> int:
        """As of the last read."""
        return max(self._end_offsets.values(), default=0)

    def read_latest(self, count: int) -> list[Message]:
        """Oldest first."""
        # Transaction markers take offsets too, so the last messages can lie further back than `count`.
        newest_messages = heapq.nlargest(
            count, self.read_stored(max_offset_count=3 * count), key=_get_sort_key
        )
        return newest_messages[::-1]

    def read_stored(self, max_offset_count: int | None = None) -> Iterator[Message]:
        """The stored messages: all, or those in the last `max_offset_count` offsets of each partition."""
        with closing(self._cluster.create_reader()) as consumer:
            starts = []
            for name, index in self.list_partitions():
                try:
                    log_start, end = consumer.get_watermark_offsets(
                        TopicPartition(name, index), self._cluster.timeout_s
                    )
                except KafkaException as error:
                    raise Fault(f"Cannot read {name} ({error.args[0].str()}). Check the brokers.") from None
                self._end_offsets[name, index] = end
                if (
                    start := log_start if max_offset_count is None else max(log_start, end - max_offset_count)
                ) < end:
                    starts.append(TopicPartition(name, index, start))
            yield from self._cluster.read_until_offsets(consumer, starts, self._end_offsets)

    def follow_topics(self) -> Iterator[Message | KafkaError]:
        """Yields new messages indefinitely. It retries through an outage, and adds new topics."""
        assigned: set[PartitionKey] = set()
        with closing(self._cluster.create_reader(wait_ms=200)) as consumer:
            while True:
                try:
                    new_partitions = set(self.list_partitions()) - assigned
                except Fault as error:
                    yield KafkaError(KafkaError._TRANSPORT, str(error))
                    continue
                consumer.incremental_assign(
                    [
                        TopicPartition(*partition, self._end_offsets.get(partition, OFFSET_BEGINNING))
                        for partition in new_partitions
                    ]
                )
                assigned |= new_partitions
                deadline = time.monotonic() + TOPIC_REFRESH_SECONDS
                while time.monotonic() < deadline:
                    if (message := consumer.poll(0.5)) is None:
                        continue
                    if (message_error := message.error()) is None:
                        yield message
                    elif message_error.code() != KafkaError._PARTITION_EOF:
                        yield message_error


def _get_sort_key(message: Message) -> tuple[Any, ...]:
    return message.timestamp()[1], message.offset(), message.topic(), message.partition()
