"""The latest alerts and review records.

They are read from Kafka on request, so all replicas show the same entries, the entries survive a restart, and
the worker's hot path does no work for the console.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from cachetools import TTLCache
from confluent_kafka import Message

from streamer.errors import InvalidInputError
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.watcher import TopicWatcher
from streamer.operations.message_content import extract_task_values, read_content
from streamer.pipeline.decoder import decode_value, read_request
from streamer.pipeline.settings import Settings

MAX_ENTRIES = 50
CACHE_TTL_SECONDS = 2
MAX_ENTRY_ROWS = 3
MAX_ENTRY_REVIEW_REASONS = 3
MAX_LIST_ITEMS = 4
MAX_VALUE_CHARACTERS = 300


class FeedReader:
    """Not thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._topics = settings.topic_names
        self._encodings = settings.input_encodings
        self._topics_by_feed = {"alerts": self._topics.list_alert_topics(), "review": [self._topics.review]}
        self._entry_cache: TTLCache[str, list[dict[str, Any]]] = TTLCache(
            len(self._topics_by_feed), CACHE_TTL_SECONDS
        )

    def read_latest(self) -> dict[str, list[dict[str, Any]]]:
        """The entries of each feed, newest first."""
        feeds = {}
        for name, topics in self._topics_by_feed.items():
            if (entries := self._entry_cache.get(name)) is None:
                messages = TopicWatcher(self._cluster, topics).read_latest(MAX_ENTRIES)
                entries = self._entry_cache[name] = [
                    self._build_entry(message) for message in reversed(messages)
                ]
            feeds[name] = entries
        return feeds

    def fetch_record(self, topic: str, partition: int, offset: int) -> dict[str, Any] | None:
        """The record, and its text if the input topic still has it. None if the record is not in a feed
        topic.
        """
        is_feed_topic = any(topic in topics for topics in self._topics_by_feed.values())
        if not is_feed_topic or (message := self._cluster.fetch_message(topic, partition, offset)) is None:
            return None
        record = read_content(message, self._topics, {})
        source = record.get("source", {})
        task = next((task for task, name in self._topics.inputs.items() if name == source.get("topic")), None)
        response: dict[str, Any] = {"record": record, "task": task, "text": None, "issued_at": None}
        original = (
            self._cluster.fetch_message(source["topic"], source["partition"], source["offset"])
            if task
            else None
        )
        if task and original is not None:
            with suppress(InvalidInputError):
                fields = decode_value(original.value() or b"", self._encodings[task], task)
                request = read_request(fields, original.timestamp()[1])
                response |= {
                    "text": request.text,
                    "issued_at": request.issued_on,
                    "received_on": request.received_on,
                }
        return response

    @cached_property
    def _cluster(self) -> ClusterClient:
        return ClusterClient(self._settings)

    def _build_entry(self, message: Message) -> dict[str, Any]:
        """A record can be megabytes, so an entry has only an abbreviated form of the task's columns."""
        record = read_content(message, self._topics, {})
        values = extract_task_values(record)
        return {
            **_abbreviate_values(values.shared),
            "rows": [_abbreviate_values(row) for row in values.rows[:MAX_ENTRY_ROWS]],
            "topic": message.topic(),
            "partition": message.partition(),
            "offset": message.offset(),
            "time": message.timestamp()[1],
            "id": str(record.get("id", "")),
            "source": ":".join(map(str, record.get("source", {}).values())),
            **{name: record.get(name) for name in ("schema", "status")},
            "review": record.get("review", [])[:MAX_ENTRY_REVIEW_REASONS],
        }


def _abbreviate_values(values: Mapping[str, object]) -> dict[str, object]:
    abbreviated: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, str):
            abbreviated[name] = value[:MAX_VALUE_CHARACTERS]
        elif isinstance(value, list):
            abbreviated[name] = [
                item[:MAX_VALUE_CHARACTERS] for item in value[:MAX_LIST_ITEMS] if isinstance(item, str)
            ]
        elif not isinstance(value, dict):
            abbreviated[name] = value
    return abbreviated
