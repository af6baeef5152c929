"""Asks the brokers for the partitions and end offsets of the consumed topics, and for the workers' lag."""

import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from threading import Event
from typing import NamedTuple

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_END,
    Consumer,
    KafkaException,
    TopicCollection,
    TopicPartition,
)

from streamer.kafka.admin import find_offline_partitions
from streamer.kafka.clients import create_admin, create_consumer
from streamer.kafka.inspection import PartitionKey, fetch_offsets
from streamer.state.settings import ServerSettings

POLL_SECONDS = 1.0
REQUEST_TIMEOUT_SECONDS = 3.0
METADATA_MAX_AGE_SECONDS = 5.0


class ClusterSnapshot(NamedTuple):
    taken_at: float  # time.monotonic(), before the requests
    start_offsets: Mapping[PartitionKey, int]
    end_offsets: Mapping[PartitionKey, int]  # of the partitions that have a leader
    topic_ids: Mapping[str, str]  # absent if the brokers give none
    offline_topics: Collection[str]


def get_reader_group(settings: ServerSettings) -> str:
    """The client requires a group. It is never joined, because the offsets are in the database."""
    return f"{settings.group}.server"


class ClusterMonitor:
    """`snapshot` keeps its last value while the brokers are unreachable."""

    def __init__(self, settings: ServerSettings, topics: Collection[str]) -> None:
        self._settings, self._topics = settings, topics
        self._admin = create_admin(settings)
        self._partitions: list[PartitionKey] = []
        self._topic_ids: dict[str, str] = {}
        self._offline_topics: list[str] = []
        self._metadata_expires_at = 0.0
        self.snapshot: ClusterSnapshot | None = None

    def run(self, stopping: Event) -> None:
        with closing(create_consumer(self._settings, get_reader_group(self._settings))) as client:
            while not stopping.is_set():
                try:
                    self.snapshot = self._take_snapshot(client)
                except KafkaException:
                    self._metadata_expires_at = 0.0
                client.poll(0)  # relays its log lines
                self._admin.poll(0)
                stopping.wait(POLL_SECONDS if self.snapshot else 0.1)

    def _take_snapshot(self, client: Consumer) -> ClusterSnapshot:
        now = time.monotonic()
        if now >= self._metadata_expires_at:
            self._read_metadata(client)
            self._metadata_expires_at = 0.0 if self._offline_topics else now + METADATA_MAX_AGE_SECONDS
        starts, ends = (self._get_offsets(client, marker) for marker in (OFFSET_BEGINNING, OFFSET_END))
        return ClusterSnapshot(now, starts, ends, self._topic_ids, self._offline_topics)

    def _read_metadata(self, client: Consumer) -> None:
        partitions, offline_topics, topic_ids = [], [], dict(self._topic_ids)
        for name in self._topics:
            metadata = client.list_topics(name, REQUEST_TIMEOUT_SECONDS)
            topic = metadata.topics[name]
            offline_indexes = find_offline_partitions(topic)
            partitions += [(name, index) for index in topic.partitions if index not in offline_indexes]
            if offline_indexes or not topic.partitions:
                offline_topics.append(name)
        # The demo's embedded cluster has no controller, and cannot describe topics.
        if partitions and metadata.controller_id in metadata.brokers:
            names = TopicCollection(sorted({name for name, _ in partitions}))
            descriptions = self._admin.describe_topics(names, request_timeout=REQUEST_TIMEOUT_SECONDS)
            topic_ids |= {name: str(each.result().topic_id) for name, each in descriptions.items()}
        self._partitions, self._offline_topics, self._topic_ids = partitions, offline_topics, topic_ids

    def _get_offsets(self, client: Consumer, marker: int) -> dict[PartitionKey, int]:
        return fetch_offsets(client, self._partitions, marker, REQUEST_TIMEOUT_SECONDS)


class WorkerMonitor:
    """A feed can also be stale because no worker is running. It has a thread of its own, because a request
    for a group's offsets can time out while the topics are readable.
    """

    def __init__(
        self, settings: ServerSettings, cluster: ClusterMonitor, message_ends: Mapping[PartitionKey, int]
    ) -> None:
        """`message_ends` has each partition's end without its trailing transaction markers."""
        self._settings, self._cluster, self._message_ends = settings, cluster, message_ends
        self._clients: dict[str, Consumer] = {}
        self._progress: dict[
            str, tuple[int, float]
        ] = {}  # by task with a backlog: its commits, and since when
        self.lag: int | None = None

    def get_stall_seconds(self) -> float:
        return max((time.monotonic() - since for _, since in list(self._progress.values())), default=0.0)

    def run(self, stopping: Event) -> None:
        try:
            while not stopping.wait(POLL_SECONDS):
                if snapshot := self._cluster.snapshot:
                    lag = None
                    with suppress(KafkaException):
                        lag = sum(
                            self._measure_lag(task, snapshot) for task in self._settings.get_task_names()
                        )
                    self.lag = lag
        finally:
            for client in self._clients.values():
                client.close()

    def _measure_lag(self, task: str, snapshot: ClusterSnapshot) -> int:
        topic = self._settings.topic_names.inputs[task]
        starts = snapshot.start_offsets
        ends = {key: min(end, self._message_ends.get(key, 0)) for key, end in snapshot.end_offsets.items()}
        partitions = [TopicPartition(*key) for key in ends if key[0] == topic and ends[key] > starts[key]]
        if partitions and task not in self._clients:
            # A read_committed consumer would wait for offsets that are in an open transaction.
            overrides = {"isolation.level": "read_uncommitted"}
            self._clients[task] = create_consumer(self._settings, f"{self._settings.group}.{task}", overrides)
        commits = self._clients[task].committed(partitions, REQUEST_TIMEOUT_SECONDS) if partitions else []
        if partitions:
            self._clients[task].poll(0)
        positions = {(topic, each.partition): each.offset for each in commits}
        lag = sum(max(0, ends[key] - max(starts[key], offset)) for key, offset in positions.items())
        if not lag:
            self._progress.pop(task, None)
        elif self._progress.get(task, (None,))[0] != (committed := sum(positions.values())):
            self._progress[task] = committed, time.monotonic()
        return lag
