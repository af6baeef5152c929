"""Checks whether a topic is writable, and whether it has been deleted and created again."""

import math
import time
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaException, Producer, TopicCollection

from streamer.kafka.admin import find_offline_partitions
from streamer.kafka.clients import create_admin
from streamer.kafka.errors import MISSING_TOPIC
from streamer.pipeline.settings import Settings

METADATA_TIMEOUT_SECONDS = 1.0
RETRY_SECONDS = 5.0


def is_topic_online(client: Consumer | Producer, topic: str) -> bool | None:
    """Whether `topic` exists with a leader for every partition. None if no broker responds."""
    try:
        metadata = client.list_topics(topic, METADATA_TIMEOUT_SECONDS).topics[topic]
    except KafkaException:
        return None
    return bool(metadata.partitions) and not find_offline_partitions(metadata)


class TopicIdentity(NamedTuple):
    cluster_id: str
    topic_id: str  # a topic that is deleted and created again gets a new one

    def replaces(self, other: TopicIdentity | None) -> bool:
        """Offsets that were mirrored from another cluster are valid, although their topic id differs."""
        return other is not None and other.cluster_id == self.cluster_id and other.topic_id != self.topic_id


class TopicIdentityReader:
    """The consumer API does not expose topic ids, and librdkafka keeps its position when one changes."""

    def __init__(self, settings: Settings, topic: str) -> None:
        self._admin = create_admin(settings)
        self._topic = topic
        self.partition_count = 0
        self._cluster_id: str | None = None
        self._identity: TopicIdentity | None = None
        self._read_at = self._retry_at = -math.inf

    def get_identity(self, max_age_s: float) -> TopicIdentity | None:
        """None if the brokers do not give it. A failed request is not repeated for RETRY_SECONDS."""
        now = time.monotonic()
        if now - self._read_at >= max_age_s and now >= self._retry_at:
            self._identity, self._read_at, self._retry_at = None, now, now + RETRY_SECONDS
            try:
                if identity := self._request_identity():
                    self._identity, self._retry_at = identity, now
            except KafkaException as error:
                if error.args[0].code() in MISSING_TOPIC:  # it can be created again at any moment
                    self._read_at, self._retry_at = -math.inf, now
            self._admin.poll(0)  # relays its log lines
        return self._identity

    def _request_identity(self) -> TopicIdentity | None:
        if self._cluster_id is None:
            metadata = self._admin.list_topics(self._topic, METADATA_TIMEOUT_SECONDS)
            if metadata.controller_id not in metadata.brokers:  # as in the demo's embedded cluster
                return None
            self._cluster_id = str(metadata.cluster_id)
        descriptions = self._admin.describe_topics(
            TopicCollection([self._topic]), request_timeout=METADATA_TIMEOUT_SECONDS
        )
        description = descriptions[self._topic].result()
        self.partition_count = len(description.partitions)
        return TopicIdentity(self._cluster_id, str(description.topic_id))
