"""Rebuilds an empty database from the topics, without publishing their history a second time."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import orjson
from confluent_kafka import KafkaException

from streamer.errors import Fault, SetupError
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.inspection import PartitionKey
from streamer.server.cluster_monitor import ClusterSnapshot
from streamer.state.database import Database, get_count
from streamer.state.handlers import RecordHandler
from streamer.state.settings import ServerSettings

log = logging.getLogger(__name__)

_IS_INITIALIZED = "is_initialized"  # a name in `counters`


class Rebuilder:
    def __init__(self, settings: ServerSettings, database: Database, handlers: Mapping[str, RecordHandler]):
        self._settings, self._database, self._handlers = settings, database, handlers
        self._is_checked = False
        self._end_offsets: Mapping[PartitionKey, int] | None = None  # set during a rebuild

    def start_if_needed(self, snapshot: ClusterSnapshot) -> bool:
        """A new database is a rebuild if some server has published before.

        Returns False if consuming must wait, because that needs the end of a topic that is offline.
        """
        if self._is_checked:
            return True
        server_topics = self._settings.topic_names.list_server_topics()
        with self._database.write() as transaction:
            is_new = not get_count(transaction.connection, _IS_INITIALIZED)
            if snapshot.offline_topics and (is_new or transaction.is_rebuilding):
                return False
            if is_new:
                transaction.add_count(_IS_INITIALIZED, 1)
                transaction.set_rebuilding(
                    any(end for (topic, _), end in snapshot.end_offsets.items() if topic in server_topics)
                )
        self._is_checked = True
        if transaction.is_rebuilding:
            self._end_offsets = snapshot.end_offsets
            log.info("Rebuilding the database from the topics")
        return True

    def finish_if_complete(self, positions: Mapping[PartitionKey, int]) -> bool:
        """`positions` has the next offset to store on each record topic. True if it ended a rebuild."""
        ends = self._end_offsets
        if ends is None or any(position < ends.get(key, 0) for key, position in positions.items()):
            return False
        try:
            cluster = ClusterClient(self._settings)
            published = [(each, list(_read_topic(cluster, each.topic))) for each in self._handlers.values()]
        except (SetupError, Fault, KafkaException) as error:
            log.warning("The rebuild is waiting for Kafka: %s", error)
            return False
        with self._database.write() as transaction:
            if transaction.is_rebuilding:  # else another replica was first
                transaction.set_rebuilding(False)
                for handler, messages in published:
                    handler.finish_rebuild(transaction, messages)
        self._end_offsets = None
        log.info("The rebuild is complete")
        return True


def _read_topic(cluster: ClusterClient, topic: str) -> Iterator[dict[str, Any]]:
    for message in cluster.scan_topic(topic):
        with suppress(orjson.JSONDecodeError):
            if isinstance(content := orjson.loads(message.value() or b""), dict):
                yield content
