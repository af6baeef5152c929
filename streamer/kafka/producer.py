"""Sends outputs and waits for the broker's result for each. This is at-least-once delivery."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from threading import Event
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamer.errors import Fault
from streamer.kafka.batch import ConsumedBatch
from streamer.kafka.clients import create_producer
from streamer.kafka.delivery import produce_outputs
from streamer.kafka.errors import MISSING_TOPIC, REJECTIONS
from streamer.kafka.topic_state import is_topic_online
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)

OFFLINE_CHECK_SECONDS = 1.0
# A topic with leaders can still reject writes, as it does below min.insync.replicas. The limit is above
# the 9 s in which Kafka replaces a dead leader.
UNRESPONSIVE_SECONDS = 15.0
UNRESPONSIVE_RETRY_SECONDS = 60.0


class SendResult(NamedTuple):
    """By index into the outputs. The others were written."""

    rejected: dict[int, KafkaError]  # because of this output, or of another in the same request
    unsent: Collection[int] = ()  # because a topic was offline or missing

    def is_complete(self) -> bool:
        return not self.rejected and not self.unsent


class BatchProducer:
    is_atomic = False  # whether one failure undoes the rest of the same `send`
    _indirect_errors: Collection[int] = ()  # error codes that are not caused by the output that gets them

    def __init__(self, settings: Settings, transactional_id: str | None = None) -> None:
        self._settings, self._transactional_id = settings, transactional_id
        self._producer = self._create_producer()

    def open(self, stopping: Event) -> None:
        """Prepares for the first batch."""

    def send(
        self, outputs: Sequence[OutputMessage], batch: ConsumedBatch, deferrable_topics: Collection[str] = ()
    ) -> SendResult:
        """Waits for an offline topic. One of `deferrable_topics` is added to `offline_topics` instead.

        Raises Fault for a failure that is caused by neither one output nor an offline topic.
        """
        while batch.membership.is_uncertain() and not batch.is_abandoned:
            time.sleep(0.05)
        batch.raise_if_abandoned()
        flush = partial(self._flush_queue, outputs, batch, deferrable_topics)
        errors, unconfirmed = produce_outputs(
            self._producer, outputs, flush, on_result=self._create_result_callback(outputs)
        )
        if not errors and not unconfirmed:
            return SendResult({})
        rejected = {index: error for index, error in errors.items() if error.code() in REJECTIONS}
        missing = {outputs[index].topic for index, error in errors.items() if error.code() in MISSING_TOPIC}
        for index, error in errors.items():
            if error.code() not in (*REJECTIONS, *MISSING_TOPIC, *self._indirect_errors):
                raise Fault(
                    f"Cannot publish to {outputs[index].topic}: {error.str()}. "
                    "Check that this client may write to it."
                )
        if not missing and not unconfirmed:
            if not rejected:
                raise KafkaException(errors.popitem()[1])
            return SendResult(rejected)
        self._replace_producer()
        for topic in missing:
            if topic in deferrable_topics:
                _defer_topic(batch, topic, "does not exist")
            else:
                self._wait_for_topic(topic, batch)
        return SendResult({}, unconfirmed | errors.keys())

    def commit(self, batch: ConsumedBatch, message_count: int) -> None:
        """Everything for the next `message_count` messages is sent. The consumer stores their offsets."""
        batch.confirm_commit(batch.prepare_commit(message_count))

    def discard(self) -> None:
        """Purges the outputs that the broker has not yet acknowledged."""
        self._producer.purge()
        self._poll_events()

    def run_maintenance(self) -> None:
        """Call it regularly between batches. librdkafka queues its log lines until it is polled."""
        self._poll_events()

    def close(self) -> None:
        self._producer.close()

    def _replace_producer(self) -> None:
        """A purge leaves gaps in the sequence numbers of an idempotent producer."""
        BatchProducer.discard(self)
        self._producer = self._create_producer()

    def _create_producer(self) -> Producer:
        return create_producer(self._settings, self._transactional_id, self._handle_client_error)

    def _handle_client_error(self, error: KafkaError) -> None:
        """librdkafka logs these errors, and reconnects by itself."""

    def _create_result_callback(
        self, outputs: Sequence[OutputMessage]
    ) -> Callable[[int, Message], None] | None:
        return None

    def _poll_events(self) -> None:
        """`poll` stops at a fatal error and raises it once. The next send fails with it too."""
        with suppress(KafkaException):
            self._producer.poll(0)
            return
        self._producer.poll(0)

    def _flush_queue(
        self,
        outputs: Sequence[OutputMessage],
        batch: ConsumedBatch,
        deferrable_topics: Collection[str],
        unconfirmed: Collection[int],
    ) -> bool:
        """False if it stopped waiting, having deferred a topic."""
        start = last_check = time.monotonic()
        try:
            while self._producer.flush(0.1):
                batch.raise_if_abandoned()
                if (now := time.monotonic()) - last_check < OFFLINE_CHECK_SECONDS:
                    continue
                last_check = now
                batch.blocked_topics = frozenset(outputs[index].topic for index in unconfirmed)
                is_online = {
                    topic: is_topic_online(self._producer, topic)
                    for topic in batch.blocked_topics.intersection(deferrable_topics)
                }
                if offline := [topic for topic, state in is_online.items() if state is False]:
                    for topic in offline:
                        _defer_topic(batch, topic, "is missing or has a partition with no leader")
                    return False
                if now - start > UNRESPONSIVE_SECONDS and any(is_online.values()):
                    for topic in is_online:
                        _defer_topic(batch, topic, "confirms no write", UNRESPONSIVE_RETRY_SECONDS)
                    return False
        finally:
            batch.blocked_topics = frozenset()
        return True

    def _wait_for_topic(self, topic: str, batch: ConsumedBatch) -> None:
        log.warning("Cannot publish to %s, which does not exist. Waiting for it.", topic)
        batch.blocked_topics = frozenset([topic])
        is_online: bool | None = False
        while not is_online:
            time.sleep(OFFLINE_CHECK_SECONDS)
            batch.raise_if_abandoned()
            is_online = is_topic_online(self._producer, topic)
        batch.blocked_topics = frozenset()


def _defer_topic(batch: ConsumedBatch, topic: str, reason: str, retry_s: float = 0) -> None:
    log.warning("%s %s. Its outputs are deferred, and the other topics continue.", topic, reason)
    batch.assignment.offline_topics[topic] = time.monotonic() + retry_s
