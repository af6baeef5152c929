"""Measures a group's progress on a topic from outside the group, for the worker's monitor and for `doctor`.

It uses consumers that never join. The admin client would abort the process when its request for a group's
offsets has timed out in an outage, and the broker comes back.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition
from confluent_kafka.admin import ClusterMetadata

from streamer.kafka.admin import find_offline_partitions
from streamer.kafka.clients import create_consumer
from streamer.pipeline.settings import Settings

OFFSETS_TOPIC = "__consumer_offsets"

type PartitionKey = tuple[str, int]  # a topic, and an index


class LogRange(NamedTuple):
    start: int
    stable_end: int  # the first offset of an open transaction, or else `end`
    end: int

    def count_unread(self, position: int) -> int:
        return max(0, self.end - max(self.start, position))

    def has_readable(self, position: int) -> bool:
        return max(self.start, position) < self.stable_end

    def has_open_transaction(self) -> bool:
        return self.stable_end < self.end


class GroupInspector:
    """Its methods raise KafkaException if the brokers do not respond within `timeout_s`."""

    def __init__(
        self,
        settings: Settings,
        group: str,
        topic: str,
        timeout_s: float,
        overrides: dict[str, Any] | None = None,
    ) -> None:
        self.group, self.topic = group, topic
        self._timeout_s = timeout_s
        self._consumer = create_consumer(settings, group, overrides)
        # To a read_committed consumer, a log ends at the first open transaction.
        self._uncommitted_consumer = create_consumer(
            settings, group, {**(overrides or {}), "isolation.level": "read_uncommitted"}
        )

    def get_log_ranges(self, metadata: ClusterMetadata) -> dict[int, LogRange]:
        """By partition, for those that have a leader."""
        return {index: each for (_, index), each in self._measure_logs(metadata, [self.topic]).items()}

    def find_open_transactions(
        self, metadata: ClusterMetadata, topics: Iterable[str]
    ) -> dict[PartitionKey, LogRange]:
        log_ranges = self._measure_logs(metadata, topics)
        return {key: each for key, each in log_ranges.items() if each.has_open_transaction()}

    def get_commits(self, indexes: Iterable[int]) -> dict[int, TopicPartition]:
        partitions = [TopicPartition(self.topic, index) for index in indexes]
        # A read_committed consumer would wait for offsets that are in an open transaction.
        results = _check_results(self._uncommitted_consumer.committed(partitions, self._timeout_s))
        return {result.partition: result for result in results}

    def relay_logs(self) -> None:
        self._consumer.poll(0)
        self._uncommitted_consumer.poll(0)

    def close(self) -> None:
        self._consumer.close()
        self._uncommitted_consumer.close()

    def _measure_logs(self, metadata: ClusterMetadata, topics: Iterable[str]) -> dict[PartitionKey, LogRange]:
        keys = sorted(
            (name, index)
            for name in metadata.topics.keys() & topics
            for index in metadata.topics[name].partitions.keys()
            - find_offline_partitions(metadata.topics[name])
        )
        starts = fetch_offsets(self._consumer, keys, OFFSET_BEGINNING, self._timeout_s)
        # A write between these two requests looks like an open transaction, so callers measure twice.
        stable_ends = fetch_offsets(self._consumer, keys, OFFSET_END, self._timeout_s)
        ends = fetch_offsets(self._uncommitted_consumer, keys, OFFSET_END, self._timeout_s)
        return {key: LogRange(starts[key], stable_ends[key], ends[key]) for key in keys}


def fetch_offsets(
    consumer: Consumer, keys: list[PartitionKey], marker: int, timeout_s: float
) -> dict[PartitionKey, int]:
    """`marker` is OFFSET_BEGINNING or OFFSET_END."""
    # In a ListOffsets request, the logical offsets stand for the earliest and the latest time.
    request = [TopicPartition(topic, index, marker) for topic, index in keys]
    results = _check_results(request and consumer.offsets_for_times(request, timeout_s))
    return {(result.topic, result.partition): result.offset for result in results}


def _check_results(results: list[TopicPartition]) -> list[TopicPartition]:
    for result in results:
        if result.error:
            raise KafkaException(result.error)
    return results


def describe_missing_coordinator(group: str, metadata: ClusterMetadata) -> str:
    problem = f"The group {group} has no coordinator."
    if OFFSETS_TOPIC in metadata.topics:
        return f"{problem} Start the brokers that hold __consumer_offsets."
    return (
        f"{problem} Kafka has not created __consumer_offsets: check that the brokers' "
        f"offsets.topic.replication.factor is at most {len(metadata.brokers)}, the number of brokers."
    )


def describe_open_transaction(topic: str, index: int, log_range: LogRange) -> str:
    return (
        f"A transaction is open on {topic}:{index} at offset {log_range.stable_end}, and hides all later "
        "messages. Have its producer end it, or abort it with kafka-transactions.sh."
    )


def describe_offline_partitions(topic: str, indexes: list[int]) -> str:
    return f"The partitions {indexes} of {topic} have no leader. Start their brokers."
