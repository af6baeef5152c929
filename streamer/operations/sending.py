"""Publishes the rows of a file to a task's input topic."""

import time
from collections.abc import Iterable, Iterator
from threading import Event
from typing import NamedTuple

from cachetools import LRUCache
from confluent_kafka import KafkaError

from streamer.errors import Fault, InvalidInputError
from streamer.formats.readers.rows import format_source
from streamer.kafka.admin import ensure_topics
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.errors import REJECTIONS
from streamer.pipeline.aliases import Fields, is_empty
from streamer.pipeline.decoder import build_request, decode_message
from streamer.pipeline.issued_at import read_issue_time
from streamer.pipeline.key_names import is_key_name
from streamer.pipeline.keys import derive_key
from streamer.pipeline.messages import InputMessage, OutputMessage
from streamer.pipeline.records import list_warnings
from streamer.pipeline.settings import Settings
from streamer.tasks.registry import TASKS

_MAX_TRACKED_KEYS = 100_000
_OUT_OF_ORDER_WARNING = (
    "out_of_order: its time is before that of an earlier row with its key, yet its record will be the "
    "last; sort the file oldest first"
)


class SendResult(NamedTuple):
    location: str
    error_message: str | None = None  # set if the row was not sent
    has_issue_date: bool = False
    warnings: tuple[str, ...] = ()  # only for a row that was sent


class RowSender:
    def __init__(self, settings: Settings, task: str, key_column: str | None, *, dry_run: bool) -> None:
        self.topic = settings.topic_names.inputs[task]
        self._encoding = settings.input_encodings[task]
        self._task, self._key_column = task, key_column
        self._last_timestamps: LRUCache[bytes, int] = LRUCache(_MAX_TRACKED_KEYS)
        self._latest_report_times: LRUCache[bytes, str] = LRUCache(_MAX_TRACKED_KEYS)
        self._cluster = None if dry_run else ClusterClient(settings)
        if self._cluster and self.topic not in self._cluster.metadata.topics:
            ensure_topics(settings, [self.topic], Event())

    def send(self, rows: Iterable[InputMessage]) -> Iterator[SendResult]:
        """Waits for the broker's response to each row. Raises Fault for an error that is not row-specific."""
        outputs, results = [], []
        for row in rows:
            try:
                output, result = self._build_output(row)
            except InvalidInputError as error:
                yield SendResult(format_source(row.source), str(error))
            else:
                outputs.append(output)
                results.append(result)
        deliveries = self._cluster.send_outputs(outputs) if self._cluster else [None] * len(outputs)
        fatal_error = None
        for result, delivery in zip(results, deliveries, strict=True):
            if not isinstance(delivery, KafkaError):
                yield result
                continue
            yield SendResult(result.location, f"the broker did not confirm it ({delivery.str()})")
            fatal_error = fatal_error if delivery.code() in REJECTIONS else delivery
        if fatal_error is not None:
            raise Fault(
                f"Cannot write to {self.topic} ({fatal_error.str()}). Check the brokers and your access. "
                f"No row after {results[-1].location} was attempted."
            )

    def _build_output(self, row: InputMessage) -> tuple[OutputMessage, SendResult]:
        fields = decode_message(row, self._task)
        timestamp = time.time_ns() // 1_000_000
        issue_time = read_issue_time(fields, timestamp)
        build_request(fields, issue_time)  # raises InvalidInputError if the worker would reject it
        warnings = list_warnings(fields, issue_time)
        if (key := self._get_key(fields)) is not None:
            # Rows of one key must not share a millisecond, or their records would tie on `reported_at`.
            timestamp = self._last_timestamps[key] = max(timestamp, self._last_timestamps.get(key, 0) + 1)
            if TASKS[self._task].alerts and self._is_out_of_order(key, fields):
                warnings.append(_OUT_OF_ORDER_WARNING)
        value = row.value.decode("utf-8-sig").encode(self._encoding)
        has_issue_date = not is_empty(fields.get("issued_at"))
        return OutputMessage(self.topic, value, key, (), timestamp), SendResult(
            format_source(row.source), None, has_issue_date, tuple(warnings)
        )

    def _get_key(self, fields: Fields) -> bytes | None:
        if self._key_column:
            if type(key_value := fields.get(self._key_column)) not in (str, int) or key_value == "":
                raise InvalidInputError(
                    "missing_key", f"the row has no {self._key_column}, which --key-column names"
                )
            return str(key_value).encode(errors="replace")
        if not TASKS[self._task].input.key_names:
            return None
        # If a row has both, `id` identifies the message and the key column groups related messages.
        candidates = [value for name, value in fields.items() if is_key_name(name)]
        return next(filter(None, map(derive_key, [*candidates, fields.get("id")])), None)

    def _is_out_of_order(self, key: bytes, fields: Fields) -> bool:
        issue_time = read_issue_time(fields, None)
        if issue_time.issued_on is None:
            return False
        reported_at = issue_time.reported_at or issue_time.issued_on.isoformat()
        latest = self._latest_report_times[key] = max(reported_at, self._latest_report_times.get(key, ""))
        return not latest.startswith(reported_at)  # a date alone does not precede a time on that day
