"""One task's consumer. It submits one batch at a time, and stores offsets only for confirmed work."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import AbstractContextManager
from threading import Event
from typing import Protocol

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from streamer.errors import Fault
from streamer.kafka.assignment import PartitionAssignment
from streamer.kafka.batch import BatchAbandonedError, ConsumedBatch
from streamer.kafka.batch_limit import BatchLimit
from streamer.kafka.clients import create_consumer, is_start_at_latest
from streamer.kafka.errors import describe_corrupt_message, is_corruption, is_fatal
from streamer.kafka.membership import MembershipGuard
from streamer.kafka.topic_state import TopicIdentity, TopicIdentityReader, is_topic_online
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)

IDLE_POLL_SECONDS = 0.1
# Pausing discards prefetched messages, so only a slow batch pauses the partitions.
PAUSE_AFTER_SECONDS = 1.0
# Deleting, creating, writing and fetching a topic takes longer than this. If it did not, the next check
# would still read the new topic from its start, and only repeat some outputs.
IDENTITY_MAX_AGE_SECONDS = 0.2
IDLE_CHECK_SECONDS = 2.0
REFETCH_SECONDS = 1.0  # after a resume, an empty poll does not yet mean that there is nothing to read


class ConsumerListener(Protocol):
    def watch_poll(self) -> AbstractContextManager[None]: ...

    def on_group_joined(self) -> None: ...

    def on_topic_recreated(self) -> None: ...


class BatchConsumer:
    """Every method, the rebalance callbacks included, runs on the thread that calls `run`."""

    def __init__(
        self,
        group: str,
        topic: str,
        task_version: str,
        settings: Settings,
        stopping: Event,
        listener: ConsumerListener,
    ) -> None:
        self.group, self.topic = group, topic
        # The monitor's thread reads these.
        self.assignment: PartitionAssignment | None = None  # None while it is not a member of the group
        self.batch: ConsumedBatch | None = None
        self.last_idle_time = 0.0
        self.last_error: str | None = None

        self.task_version = task_version  # a reload changes it
        self._settings = settings
        self._stopping = stopping
        self._listener = listener
        self._membership = MembershipGuard()
        self._batch_limit = BatchLimit(settings.batch_size)
        self._identity: TopicIdentity | None = None
        self._starts_at_latest = is_start_at_latest(settings)
        self._corruption: Fault | None = None
        self._next_offline_check = self._resume_time = self._last_poll_time = 0.0
        self._is_paused = self._is_revoked = False

    def run(self, submit: Callable[[ConsumedBatch], object]) -> None:
        self._identity_reader = TopicIdentityReader(self._settings, self.topic)
        self._consumer = self._create_subscribed_consumer()
        try:
            while not self._stopping.is_set():
                if batch := self._read_batch():
                    self.batch, start = batch, time.monotonic()
                    submit(batch)
                    self._wait_for_batch(batch)
                    self._batch_limit.record_batch(batch.polled_count, time.monotonic() - start)
                if self._corruption:  # only now, so that the intact messages before it are committed
                    raise self._corruption
                if (
                    self.assignment and self.assignment.has_lost_commit
                ) or self._can_write_deferred_outputs():
                    self._reopen_consumer()
        finally:
            self._drain_batch(timeout_s=0)
            self._consumer.close()  # commits the stored offsets and leaves the group

    def _create_subscribed_consumer(self) -> Consumer:
        consumer = create_consumer(self._settings, self.group)
        consumer.subscribe(
            [self.topic], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_lost
        )
        return consumer

    def _reopen_consumer(self) -> None:
        """Goes back to the committed offsets. After `seek`, a pause would restore the old position."""
        self._consumer.close()
        self.assignment, self._is_paused, self._is_revoked = None, False, True
        self._consumer = self._create_subscribed_consumer()

    def _read_batch(self) -> ConsumedBatch | None:
        assignment = self.assignment
        self._is_revoked = False
        if assignment is None or not (assignment.is_positioned or self._position_assignment(assignment)):
            self._poll_while_paused(IDLE_POLL_SECONDS)
            return None
        if self._is_paused:
            self._consumer.resume(assignment.partitions)
            self._is_paused, self._resume_time = False, time.monotonic()
        polled = self._poll_batch()
        if self._is_revoked:  # the next owner starts from the committed offsets
            return None
        if self._is_topic_recreated(IDENTITY_MAX_AGE_SECONDS if polled else IDLE_CHECK_SECONDS):
            self._reopen_consumer()
            return None
        assignment.identity = assignment.identity or self._identity
        assignment.partition_count = self._identity_reader.partition_count
        expired = assignment.record_poll(self._consumer, polled)
        if not polled:
            if (now := time.monotonic()) - self._resume_time > REFETCH_SECONDS:
                self.last_idle_time = now
            if self._corruption or not assignment.compute_checkpoints(assignment.read_offsets):
                return None
        return ConsumedBatch(
            polled, assignment, self._membership, self._consumer.consumer_group_metadata(), expired
        )

    def _position_assignment(self, assignment: PartitionAssignment) -> bool:
        if self._is_topic_recreated(max_age_s=0):
            self._reopen_consumer()  # this client still has the old topic's watermarks
            return False
        identity = self._identity_reader.get_identity(IDLE_CHECK_SECONDS)
        try:
            assignment.seek_to_start(self._consumer, identity, at_latest=self._starts_at_latest)
        except KafkaException as error:
            self.last_error = error.args[0].str()
            return False
        if assignment.has_stale_offset:
            log.warning(
                "%s: ignored offsets that were committed for a deleted topic of this name", self.topic
            )
        self._identity, self.last_error = assignment.identity or self._identity, None
        self._listener.on_group_joined()
        return True

    def _is_topic_recreated(self, max_age_s: float) -> bool:
        previous = self._identity
        self._identity = self._identity_reader.get_identity(max_age_s) or previous
        if not (self._identity and self._identity.replaces(previous)):
            return False
        log.error("%s was deleted and created again. Reading the new topic from its start.", self.topic)
        self._starts_at_latest = False
        self._listener.on_topic_recreated()
        return True

    def _can_write_deferred_outputs(self) -> bool:
        now = time.monotonic()
        if not self.assignment or now < self._next_offline_check or self._stopping.is_set():
            return False
        self._next_offline_check = now + IDLE_CHECK_SECONDS
        for topic, retry_time in self.assignment.offline_topics.copy().items():
            if now >= retry_time and is_topic_online(self._consumer, topic):
                log.info("%s is online. Reading %s again to write the deferred outputs.", topic, self.topic)
                return True
        return False

    def _poll_batch(self) -> list[Message]:
        batch_size = self._batch_limit.message_count
        # Messages that arrived during the previous batch have done some of their waiting.
        wait_start, polled = self._last_poll_time, self._poll_messages(batch_size, 0)
        if not (polled or self._is_revoked or self._corruption):
            polled, wait_start = self._poll_messages(1, IDLE_POLL_SECONDS), time.monotonic()
        for wait_end in (0, wait_start + self._settings.batch_wait_ms / 1000):
            if 0 < len(polled) < batch_size and not self._is_revoked and not self._corruption:
                time.sleep(max(0, wait_end - time.monotonic()))
                polled += self._poll_messages(batch_size - len(polled), 0)
        self._last_poll_time = time.monotonic()
        return polled

    def _poll_while_paused(self, timeout_s: float) -> None:
        if self._poll_messages(1, timeout_s):
            raise Fault(f"A paused partition of {self.topic} delivered a message.")

    def _poll_messages(self, max_count: int, timeout_s: float) -> list[Message]:
        try:
            with self._listener.watch_poll():
                polled = self._consumer.consume(max_count, timeout_s)
        except KafkaException as error:
            raise self._build_fault(error.args[0]) from None
        self._membership.record_activity()
        messages = []
        for message in polled:
            if (message_error := message.error()) is None:
                messages.append(message)
            elif is_fatal(message_error):
                raise self._build_fault(message_error)
            elif is_corruption(message_error):
                self._corruption = Fault(describe_corrupt_message(message))
                break  # the client can skip the damaged messages, and no offset may pass them
            else:
                self.last_error = message_error.str()
                log.warning("%s: %s", self.topic, self.last_error)
        if messages and self._is_revoked:
            # Revoked in mid-call. librdkafka now counts these as consumed, and a later pause and resume
            # could skip them.
            self._reopen_consumer()
            return []
        return messages

    def _build_fault(self, error: KafkaError) -> Fault:
        return Fault(f"The group {self.group} cannot read {self.topic}: {error.str()}")

    def _wait_for_batch(self, batch: ConsumedBatch) -> None:
        """Backpressure: read nothing more until the batch is done, but keep polling to stay in the group."""
        while not wait([batch.done], PAUSE_AFTER_SECONDS).done and not self._stopping.is_set():
            if not self._is_paused:
                self._consumer.pause(self._consumer.assignment())
                self._is_paused = True
            self._poll_while_paused(0)
        self._drain_batch(self._settings.drain_timeout_s)
        if not batch.done.done():
            return
        try:
            batch.done.result()  # raises the agent's fault
        except BatchAbandonedError:
            if not self._is_revoked and not self._stopping.is_set():  # a transaction failed
                self._reopen_consumer()

    def _drain_batch(self, timeout_s: float) -> None:
        """Waits up to `timeout_s` for the batch in flight, and stores the offsets that were confirmed."""
        batch, self.batch = self.batch, None
        if batch is None:
            return
        deadline = time.monotonic() + timeout_s
        while not batch.done.done() and (remaining_s := deadline - time.monotonic()) > 0:
            wait([batch.done], min(remaining_s, PAUSE_AFTER_SECONDS))
            self._membership.record_activity()
        if not batch.done.done():
            batch.is_abandoned = True
            log.warning(
                "Batch on %s exceeded timeout_s=%g; %d messages will be redelivered.",
                self.topic,
                timeout_s,
                len(batch.messages) - batch.confirmed_count,
            )
        if self._settings.exactly_once:  # its transactions have committed the offsets
            return
        try:
            if offsets := list(batch.confirmed_offsets.values()):
                self._consumer.store_offsets(offsets=offsets)
                # librdkafka commits a stored offset only if it is above the last committed one.
                if batch.assignment.has_stale_offset or batch.assignment.has_deferred_outputs():
                    self._consumer.commit(offsets=offsets, asynchronous=True)
        except KafkaException as error:
            # No longer assigned, or deleted. The next owner repeats the messages.
            if error.args[0].code() not in (KafkaError._STATE, KafkaError._UNKNOWN_PARTITION):
                raise

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Paused until they are positioned, so that no read mixes two assignments.
        consumer.assign(partitions)
        consumer.pause(partitions)
        self._is_paused = True
        indexes = sorted(each.partition for each in partitions)
        self.assignment = PartitionAssignment(self.topic, indexes, self.task_version)
        log.info("Reading %s, partitions %s", self.topic, indexes)

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # librdkafka commits the stored offsets when this returns, before the next owner starts.
        self._drain_batch(self._settings.drain_timeout_s)
        self.assignment, self._is_revoked = None, True

    def _on_lost(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Another replica may be ahead already. A late record from here would overwrite a newer state.
        self._drain_batch(timeout_s=0)
        self.assignment, self._is_revoked = None, True
