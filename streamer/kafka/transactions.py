"""Exactly-once delivery: outputs and the offsets of their inputs are committed in one Kafka transaction.

The offsets carry the group generation in which the batch was read, so the broker rejects them from a member
that has lost its partitions. That is why transactional ids need not be stable.
"""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from threading import Event
from uuid import uuid4

from confluent_kafka import KafkaError, KafkaException, Message

from streamer.errors import Fault, SetupError
from streamer.kafka.abort_repair import AbortRepairer, TransactionContent
from streamer.kafka.batch import BatchAbandonedError, ConsumedBatch
from streamer.kafka.producer import BatchProducer, SendResult
from streamer.kafka.transaction_calls import (
    ABORT_TIMEOUT_SECONDS,
    CALL_TIMEOUT_SECONDS,
    retry_call,
    send_offsets,
)
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)

MAX_CONSECUTIVE_FAILURES = 5


def generate_transactional_id(group: str) -> str:
    return f"{group}.{uuid4()}"


class TransactionalProducer(BatchProducer):
    is_atomic = True
    # What an output fails with when the transaction around it has failed.
    _indirect_errors = (
        KafkaError._STATE,
        KafkaError._PURGE_QUEUE,
        KafkaError._PURGE_INFLIGHT,
        KafkaError._FATAL,
        KafkaError._FENCED,
        KafkaError._MSG_TIMED_OUT,
        KafkaError._TIMED_OUT,
        KafkaError.PRODUCER_FENCED,
        KafkaError.INVALID_PRODUCER_EPOCH,
        KafkaError.INVALID_PRODUCER_ID_MAPPING,
        KafkaError.INVALID_TXN_STATE,
        KafkaError.UNKNOWN_PRODUCER_ID,
        KafkaError.OUT_OF_ORDER_SEQUENCE_NUMBER,
    )

    def __init__(self, settings: Settings, group: str) -> None:
        super().__init__(settings, generate_transactional_id(group))
        self._group = group
        self._is_initialized = self._is_in_transaction = False
        self._accepted_outputs: list[
            Sequence[OutputMessage]
        ] = []  # each `send` that succeeded since the last commit
        self._must_resend = False  # a later `send` aborted those
        self._failure_count = 0
        self._was_disconnected = False  # from all brokers, since the producer was initialized
        self._transaction = TransactionContent()
        self._repairer = AbortRepairer(settings, group)

    def open(self, stopping: Event) -> None:
        try:
            self._initialize_transactions(stopping.is_set)
        except BatchAbandonedError:
            return
        except KafkaException as error:
            raise SetupError(
                f"Kafka failed to start transactions: {error.args[0].str()}. --exactly-once needs write "
                "access to the transactional ids that start with the group's name."
            ) from None

    def send(
        self, outputs: Sequence[OutputMessage], batch: ConsumedBatch, deferrable_topics: Collection[str] = ()
    ) -> SendResult:
        with self._abandon_on_failure():
            self._begin_transaction(batch)
            result = super().send(outputs, batch, deferrable_topics)
            if result.is_complete():
                self._accepted_outputs.append(outputs)
            else:
                self._abort_transaction()
                self._must_resend = True
        return result

    def commit(self, batch: ConsumedBatch, message_count: int) -> None:
        with self._abandon_on_failure():
            if self._must_resend:
                self._abort_transaction()
                for outputs in self._accepted_outputs:
                    self._begin_transaction(batch)
                    if not super().send(outputs, batch).is_complete():
                        raise KafkaException(KafkaError(KafkaError._FAIL, "an accepted output failed later"))
            self._begin_transaction(batch)
            commit = batch.prepare_commit(message_count)
            if offsets := list(commit.offsets.values()):
                self._transaction.offsets, self._transaction.generation = offsets, batch.generation
                retry_call(
                    partial(send_offsets, self._producer, offsets, batch.generation),
                    lambda: batch.is_abandoned,
                )
            self._transaction.is_commit_requested = True
            retry_call(self._producer.commit_transaction, lambda: batch.is_abandoned)
        self._repairer.record_commit(self._transaction)
        self._is_in_transaction = self._must_resend = False
        self._accepted_outputs, self._failure_count = [], 0
        batch.confirm_commit(commit)

    def discard(self) -> None:
        self._accepted_outputs, self._must_resend = [], False
        if self._is_in_transaction:
            self._repairer.record_failure(self._transaction)
        self._abort_transaction()

    def run_maintenance(self) -> None:
        """A repair cannot wait for the next batch: until it is done, the group may be unable to read."""
        super().run_maintenance()
        if self._is_initialized and self._was_disconnected:
            # The last commit may lack its markers, and this client may never reach the group coordinator.
            self._repairer.record_failure(TransactionContent())
            self._is_initialized = False
            super()._replace_producer()
        if self._repairer.is_pending():
            with suppress(KafkaException):
                self._initialize_producer(CALL_TIMEOUT_SECONDS)

    @contextmanager
    def _abandon_on_failure(self) -> Iterator[None]:
        """A failed commit may have succeeded. Only the group's offsets can say, so nothing is resent."""
        try:
            yield
        except KafkaException as error:
            reason = error.args[0].str()
            self._failure_count += 1
            if self._failure_count >= MAX_CONSECUTIVE_FAILURES:
                raise Fault(
                    f"{self._failure_count} transactions failed in a row, the last with: {reason}"
                ) from None
            log.warning("A transaction failed (%s). Reading again from the last commit.", reason)
            raise BatchAbandonedError from None

    def _begin_transaction(self, batch: ConsumedBatch) -> None:
        if not self._is_in_transaction:
            self._initialize_transactions(lambda: batch.is_abandoned)
            if batch.assignment.has_lost_commit:
                raise BatchAbandonedError
            self._is_in_transaction = True  # first, so that a producer that cannot begin is replaced too
            self._transaction = TransactionContent(batch.assignment)
            self._producer.begin_transaction()

    def _handle_client_error(self, error: KafkaError) -> None:
        self._was_disconnected |= error.code() == KafkaError._ALL_BROKERS_DOWN

    def _create_result_callback(self, outputs: Sequence[OutputMessage]) -> Callable[[int, Message], None]:
        transaction = self._transaction
        return lambda index, message: transaction.record_delivery(outputs[index], message)

    def _initialize_transactions(self, is_cancelled: Callable[[], bool]) -> None:
        """An id cannot be reused while its last transaction includes an offline partition."""
        deadline = time.monotonic() + ABORT_TIMEOUT_SECONDS

        def initialize_or_change_id(timeout_s: float) -> None:
            nonlocal deadline
            try:
                self._initialize_producer(timeout_s)
            except KafkaException as error:
                is_id_blocked = error.args[0].code() == KafkaError.CONCURRENT_TRANSACTIONS
                if self._repairer.is_pending() and not is_id_blocked:  # only the same id can repair
                    deadline = time.monotonic() + ABORT_TIMEOUT_SECONDS
                elif time.monotonic() > deadline:
                    deadline = math.inf
                    self._transactional_id = generate_transactional_id(self._group)
                    self._repairer = AbortRepairer(self._settings, self._group)
                    BatchProducer._replace_producer(self)
                raise

        while not self._is_initialized:
            retry_call(initialize_or_change_id, is_cancelled)

    def _initialize_producer(self, timeout_s: float) -> None:
        """If a repair is pending, this producer is used for it, and its replacement is not initialized."""
        try:
            self._producer.init_transactions(timeout_s)
        except KafkaException as error:
            if not error.args[0].retriable():
                super()._replace_producer()
            raise
        if not self._repairer.is_pending():
            self._poll_events()  # the errors from before this connection
            self._is_initialized, self._was_disconnected = True, False
            return
        try:
            self._repairer.repeat_aborts(self._producer)
        finally:
            super()._replace_producer()

    def _replace_producer(self) -> None:
        self._abort_transaction()

    def _abort_transaction(self) -> None:
        if not self._is_in_transaction:
            return
        self._is_in_transaction = self._is_initialized = False
        with suppress(KafkaException):
            self._producer.abort_transaction(ABORT_TIMEOUT_SECONDS)
        # Even after a clean abort, a rejected record leaves a gap in the producer's sequence numbers.
        super()._replace_producer()
