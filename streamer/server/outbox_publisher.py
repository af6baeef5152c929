"""Sends the outbox to Kafka, in order within each topic. One replica at a time holds a topic's lease."""

import logging
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from hashlib import blake2b
from threading import Event
from typing import Any

from confluent_kafka import KafkaException, Producer
from sqlalchemy import Connection, Row, func, or_, select

from streamer.errors import Fault, SetupError
from streamer.kafka.clients import build_client
from streamer.kafka.cluster import ClusterClient
from streamer.kafka.delivery import produce_outputs
from streamer.kafka.errors import REJECTIONS
from streamer.kafka.watcher import TopicWatcher
from streamer.pipeline.messages import OutputMessage
from streamer.server.consumer import is_database_outage
from streamer.state.database import Database, describe_database_error
from streamer.state.settings import ServerSettings
from streamer.state.tables import outbox
from streamer.state.times import get_current_ms

log = logging.getLogger(__name__)

MAX_TOPIC_ROWS = 500
POLL_SECONDS = 0.5  # finds the rows of a replica that has died
DELIVERY_TIMEOUT_MS = 4000
LEASE_MS = 7000  # outlasts a delivery
REJECTED_RETRY_MS = 60_000


def count_pending_outputs(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(outbox)) or 0


class OutboxPublisher:
    def __init__(self, settings: ServerSettings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._has_outputs = Event()

    def notify(self) -> None:
        self._has_outputs.set()

    def run(self, stopping: Event) -> None:
        overrides = {"message.timeout.ms": DELIVERY_TIMEOUT_MS}
        with closing(build_client(Producer, "producer", self._settings, overrides)) as producer:
            while not stopping.is_set():
                self._has_outputs.clear()
                try:
                    if self._publish_batch(producer):
                        continue
                except (SetupError, Fault, KafkaException) as error:
                    log.warning("The outbox is waiting for Kafka: %s", error)
                except Exception as error:
                    if not is_database_outage(error):
                        raise
                    log.error("The database is unavailable: %s", describe_database_error(error))
                producer.poll(0)  # relays its log lines
                self._has_outputs.wait(POLL_SECONDS)

    def _publish_batch(self, producer: Producer) -> bool:
        """Returns False if there was nothing to send."""
        with self._database.read() as connection:
            if not (rows := _select_sendable_rows(connection)):
                return False
        # Before the lease, which must not expire while this waits for the brokers.
        written_digests = self._read_recent_digests({row.topic for row in rows if row.lease_end_ms})
        with self._database.write() as transaction:
            lease_ends = {row.id: row.lease_end_ms for row in _select_sendable_rows(transaction.connection)}
            if any(lease_ends.get(row.id, -1) != row.lease_end_ms for row in rows):
                return True  # another replica was first
            _set_lease(transaction.connection, rows, LEASE_MS, is_rejected=False)
        unsent = [
            row
            for row in rows
            if not (row.lease_end_ms and _hash_output(row.topic, row.value) in written_digests)
        ]
        outputs = [OutputMessage(row.topic, row.value, row.key, ()) for row in unsent]
        report = produce_outputs(producer, outputs, lambda _: producer.flush() == 0)
        failed_ids = {unsent[index].id for index in (*report.errors, *report.unconfirmed)}
        rejected = [unsent[index] for index, error in report.errors.items() if error.code() in REJECTIONS]
        for index, error in report.errors.items():
            log.error("An output to %s stays in the outbox: %s", unsent[index].topic, error.str())
        with self._database.write() as transaction:
            transaction.delete_rows(outbox.c.id, [row.id for row in rows if row.id not in failed_ids])
            _set_lease(transaction.connection, rejected, REJECTED_RETRY_MS, is_rejected=True)
        return True

    def _read_recent_digests(self, topics: set[str]) -> set[bytes]:
        """A row with an expired lease may have been written. If so, it is among the server's last outputs."""
        if not topics:
            return set()
        messages = TopicWatcher(self._cluster, topics).read_stored(2 * MAX_TOPIC_ROWS)
        return {_hash_output(str(message.topic()), message.value() or b"") for message in messages}

    @cached_property
    def _cluster(self) -> ClusterClient:
        return ClusterClient(self._settings)


def _select_sendable_rows(connection: Connection) -> list[Row[Any]]:
    """The first rows of each topic that no replica is sending to."""
    rows: list[Row[Any]] = []
    now_ms, topic = get_current_ms(), ""
    is_due = or_(~outbox.c.is_rejected, outbox.c.lease_end_ms <= now_ms)
    while topic := connection.scalar(select(func.min(outbox.c.topic)).where(outbox.c.topic > topic)) or "":
        statement = select(outbox).where(outbox.c.topic == topic, is_due).order_by(outbox.c.id)
        topic_rows = connection.execute(statement.limit(MAX_TOPIC_ROWS)).all()
        if all((row.lease_end_ms or 0) <= now_ms for row in topic_rows):
            rows += topic_rows
    return rows


def _set_lease(
    connection: Connection, rows: Sequence[Row[Any]], duration_ms: int, *, is_rejected: bool
) -> None:
    if rows:
        update = outbox.update().where(outbox.c.id.in_([row.id for row in rows]))
        connection.execute(
            update.values(lease_end_ms=get_current_ms() + duration_ms, is_rejected=is_rejected)
        )


def _hash_output(topic: str, value: bytes) -> bytes:
    return blake2b(b"%b %b" % (topic.encode(), value), digest_size=16).digest()
