"""Consumes the topics into the database. State, offsets and outputs commit in one transaction.

Every replica reads every partition. Under the write lock it skips what another replica has stored, so
there is no leader to elect and no rebalance to wait for.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from threading import Event

from sqlalchemy import Connection, select
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from streamer.kafka.inspection import PartitionKey
from streamer.monitoring.health import HealthState
from streamer.pipeline.processor import describe_error
from streamer.server.cluster_monitor import ClusterMonitor, ClusterSnapshot
from streamer.server.log_reader import MAX_BATCH_MESSAGES, LogReader, StoredOffset
from streamer.server.rebuild import Rebuilder
from streamer.state.database import Database, describe_database_error
from streamer.state.handlers import RecordHandler
from streamer.state.ingestion import ConsumedMessage, Ingester, ParsedMessage, ParsedRecord
from streamer.state.settings import ServerSettings
from streamer.state.tables import offsets

log = logging.getLogger(__name__)

INVALID_MESSAGE_COUNT = "invalid_messages"  # a name in `counters`
RETRY_SECONDS = 1.0
# Records wait this long for an unreadable input topic. Their texts are added when it is readable again.
INPUT_TIMEOUT_SECONDS = 3.0

type BatchEntry = tuple[ConsumedMessage, ParsedMessage | Exception | None]


def is_database_outage(error: Exception) -> bool:
    """Whether `error` would occur with any message."""
    return isinstance(error, DBAPIError | PoolTimeoutError) and not isinstance(
        error, DataError | IntegrityError
    )


class StateConsumer:
    def __init__(
        self,
        settings: ServerSettings,
        database: Database,
        handlers: Mapping[str, RecordHandler],
        health: HealthState,
        on_commit: Callable[[], None],
    ) -> None:
        self._database, self._health, self._on_commit = database, health, on_commit
        self._ingester = ingester = Ingester(settings, handlers)
        topics = [*ingester.input_tasks, *ingester.record_topics, *settings.topic_names.list_server_topics()]
        self.topics = list(dict.fromkeys(topics))
        self.monitor = ClusterMonitor(settings, self.topics)
        self._rebuilder = Rebuilder(settings, database, handlers)
        self._inputs = LogReader(settings, ingester.input_tasks, wait_ms=100)
        self._records = LogReader(settings, ingester.record_topics, wait_ms=100)
        self._stored_positions: dict[PartitionKey, int] = {}  # of the record topics
        self.message_ends: dict[PartitionKey, int] = {}  # the offset after the last stored message
        self.progressed_at = time.monotonic()

    def get_lag(self) -> int:
        ends, positions = self.monitor.snapshot and self.monitor.snapshot.end_offsets, self._stored_positions
        return sum(max(0, ends.get(key, 0) - position) for key, position in positions.items()) if ends else 0

    def run(self, stopping: Event) -> None:
        with closing(self._inputs), closing(self._records):
            while not stopping.is_set():
                snapshot = self.monitor.snapshot
                if not (snapshot and self._retry_outage(stopping, self._prepare_readers, snapshot)):
                    stopping.wait(0.1)
                    continue
                batch = self._parse_messages(self._records.read_batch(0.1))
                positions = dict(self._records.positions)
                inputs = self._read_inputs(batch, stopping)
                if inputs or batch:
                    self._retry_outage(stopping, self._store_batch, inputs + batch)
                if stopping.is_set():
                    return
                self._stored_positions, self.progressed_at = positions, time.monotonic()
                if self._retry_outage(stopping, self._rebuilder.finish_if_complete, positions):
                    self._on_commit()

    def _prepare_readers(self, snapshot: ClusterSnapshot) -> bool:
        if not self._rebuilder.start_if_needed(snapshot):
            return False
        if self._inputs.list_unassigned(snapshot) or self._records.list_unassigned(snapshot):
            with self._database.read() as connection:
                stored = _load_offsets(connection)
            self.message_ends.update({key: each.next_offset for key, each in stored.items()})
            self._inputs.assign_partitions(snapshot, stored)
            self._records.assign_partitions(snapshot, stored)
        return True

    def _parse_messages(self, messages: Sequence[ConsumedMessage]) -> list[BatchEntry]:
        batch: list[BatchEntry] = []
        for message in messages:
            try:
                batch.append((message, self._ingester.parse_message(message)))
            except Exception as error:
                batch.append((message, error))
        return batch

    def _read_inputs(self, batch: Sequence[BatchEntry], stopping: Event) -> list[BatchEntry]:
        """Reads until it has the inputs of the records in `batch`. Returns those not yet stored."""
        required: dict[PartitionKey, int] = {}
        for _, parsed in batch:
            if isinstance(parsed, ParsedRecord):
                source = parsed.record["source"]
                key = source.get("topic"), source.get("partition")
                required[key] = max(required.get(key, 0), source.get("offset", 0))
        deadline = time.monotonic() + INPUT_TIMEOUT_SECONDS
        inputs = self._parse_messages(self._inputs.read_batch(0))
        for key, offset in required.items():
            if time.monotonic() < deadline and self._inputs.has_unread(key, offset):
                while self._inputs.positions[key] <= offset and time.monotonic() < deadline:
                    if messages := self._inputs.read_batch(0.1):
                        inputs += self._parse_messages(messages)
                        deadline = time.monotonic() + INPUT_TIMEOUT_SECONDS
                    if len(inputs) > 2 * max(len(batch), MAX_BATCH_MESSAGES):  # bounds memory
                        self._retry_outage(stopping, self._store_batch, inputs)
                        inputs, self.progressed_at = [], time.monotonic()
                        deadline = 0 if stopping.is_set() else time.monotonic() + INPUT_TIMEOUT_SECONDS
        return inputs

    def _retry_outage[Argument, Result](
        self, stopping: Event, step: Callable[[Argument], Result], argument: Argument
    ) -> Result | None:
        while not stopping.is_set():
            try:
                with self._health.watch_step("storing a batch"):
                    return step(argument)
            except Exception as error:
                if not is_database_outage(error):
                    raise
                log.error("The database is unavailable: %s", describe_database_error(error))
                stopping.wait(RETRY_SECONDS)
        return None

    def _store_batch(self, batch: Sequence[BatchEntry]) -> None:
        """Halves a batch that fails, so that one message cannot block the others."""
        try:
            self._commit_batch(batch)
        except Exception as error:
            if is_database_outage(error) or (len(batch) == 1 and isinstance(batch[0][1], Exception)):
                raise
            if len(batch) == 1:
                self._commit_batch([(batch[0][0], error)])
            else:
                self._store_batch(batch[: len(batch) // 2])
                self._store_batch(batch[len(batch) // 2 :])

    def _commit_batch(self, batch: Sequence[BatchEntry]) -> None:
        topic_ids = self._inputs.topic_ids | self._records.topic_ids
        rewound = self._inputs.rewound_partitions | self._records.rewound_partitions
        with self._database.write() as transaction:
            stored_offsets = {
                key: stored.next_offset
                for key, stored in _load_offsets(transaction.connection).items()
                if stored.applies_to(topic_ids.get(key)) and key not in rewound
            }
            next_offsets, parsed_messages, invalid_messages = {}, [], []
            for message, parsed in batch:
                key = message.topic, message.partition
                if message.offset >= stored_offsets.get(key, 0):
                    next_offsets[key] = message.offset + 1
                    if isinstance(parsed, Exception):
                        invalid_messages.append((message, parsed))
                    elif parsed is not None:
                        parsed_messages.append(parsed)
            self._ingester.store_messages(transaction, parsed_messages)
            transaction.add_count(INVALID_MESSAGE_COUNT, len(invalid_messages))
            rows = [
                {"topic": key[0], "partition": key[1], "next_offset": offset, "topic_id": topic_ids[key]}
                for key, offset in next_offsets.items()
            ]
            transaction.upsert_rows(offsets, rows)
        self.message_ends.update(stored_offsets | next_offsets)
        for reader in (self._inputs, self._records):
            reader.rewound_partitions -= next_offsets.keys()
        for message, error in invalid_messages:
            log.error("Skipped %s:%d:%d, which fails with %s", *message[:3], describe_error(error))
        if transaction.has_outputs():
            self._on_commit()


def _load_offsets(connection: Connection) -> dict[PartitionKey, StoredOffset]:
    rows = connection.execute(select(offsets))
    return {(row.topic, row.partition): StoredOffset(row.next_offset, row.topic_id) for row in rows}
