"""Makes the coordinator write the markers of an aborted transaction again.

Kafka 4.3 and 4.4 skip a transaction's marker on a partition that has no leader, as all partitions do while
the only broker restarts. The records then stay open there. They hide all later records, until the next
commit of the same producer id publishes them as duplicates. Open offsets block the group in the same way.

A new transaction with the same id closes them if it includes those partitions and is aborted. It closes the
records of a committed transaction with a skipped marker too, so such partitions must be left out.
"""

import logging
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from confluent_kafka import KafkaException, Producer, TopicPartition

from streamer.kafka.assignment import PartitionAssignment
from streamer.kafka.delivery import produce_outputs
from streamer.kafka.inspection import GroupInspector, PartitionKey
from streamer.kafka.transaction_calls import ABORT_TIMEOUT_SECONDS, send_offsets
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)

REQUEST_TIMEOUT_SECONDS = 3.0


@dataclass
class TransactionContent:
    assignment: PartitionAssignment | None = None
    outputs: dict[PartitionKey, OutputMessage] = field(default_factory=dict)  # one for each partition
    end_offsets: dict[PartitionKey, int] = field(default_factory=dict)  # of the acknowledged outputs
    offsets: list[TopicPartition] = field(default_factory=list)  # of the input
    generation: object = None
    is_commit_requested: bool = False

    def record_delivery(self, output: OutputMessage, message: Any) -> None:
        """An output that failed or was purged may have been written nevertheless."""
        if (index := message.partition()) is not None and index >= 0:
            self.outputs[output.topic, index] = output
            if message.error() is None and (offset := message.offset()) is not None:
                self.end_offsets[output.topic, index] = offset + 1


class AbortRepairer:
    """Tracks the transactions of one transactional id."""

    def __init__(self, settings: Settings, group: str) -> None:
        self._settings, self._group = settings, group
        # A commit is confirmed before its markers are written, so the last one can be incomplete too.
        self._last_committed = TransactionContent()
        self._committed_ends: dict[PartitionKey, int] = {}
        self._failed: TransactionContent | None = None
        self._open_outputs: dict[PartitionKey, OutputMessage] | None = None

    def record_commit(self, transaction: TransactionContent) -> None:
        self._last_committed = transaction
        self._committed_ends |= transaction.end_offsets

    def record_failure(self, transaction: TransactionContent) -> None:
        self._failed = transaction

    def is_pending(self) -> bool:
        return self._failed is not None

    def repeat_aborts(self, producer: Producer) -> None:
        """`producer` must be newly initialized, and replaced afterwards. Repeat after a KafkaException."""
        if self._failed is None:
            return
        transactions = [self._last_committed, self._failed]
        # 1. Select the partitions once: after step 2, another replica can advance the group's offsets.
        if self._open_outputs is None:
            self._open_outputs = self._select_outputs(transactions, producer)
        # 2. The offsets first: a later commit would otherwise skip input whose outputs are aborted.
        if with_offsets := [each for each in transactions if each.offsets]:
            _abort_offsets(producer, with_offsets[-1])
        # 3. The outputs. An offline partition fails this step, and must not delay the other topics.
        if outputs := self._open_outputs:
            log.info("%s: repeating the abort of a transaction on %d partitions", self._group, len(outputs))
            with suppress(KafkaException):
                _abort_outputs(producer, outputs)
        self._last_committed, self._failed, self._open_outputs = TransactionContent(), None, None

    def _select_outputs(
        self, transactions: list[TransactionContent], producer: Producer
    ) -> dict[PartitionKey, OutputMessage]:
        outputs: dict[PartitionKey, OutputMessage] = {}
        acknowledged: set[PartitionKey] = set()
        for transaction in transactions:
            if self._is_committed(transaction):
                self._committed_ends |= transaction.end_offsets
            else:
                if transaction is self._last_committed and transaction.assignment:
                    transaction.assignment.has_lost_commit = True
                outputs |= transaction.outputs
                acknowledged.update(transaction.end_offsets)
        # Without an acknowledgement, the open records of a partition may all be committed ones.
        uncertain = outputs.keys() & self._committed_ends.keys() - acknowledged
        for topic in {topic for topic, _ in uncertain}:
            with suppress(KafkaException), closing(self._create_inspector(topic)) as inspector:
                metadata = producer.list_topics(topic, REQUEST_TIMEOUT_SECONDS)
                uncertain -= {
                    (topic, index)
                    for index, log_range in inspector.get_log_ranges(metadata).items()
                    if log_range.stable_end >= self._committed_ends.get((topic, index), 0)
                }
        return {key: output for key, output in outputs.items() if key not in uncertain}

    def _is_committed(self, transaction: TransactionContent) -> bool:
        """If not, its input is read again, so aborting its outputs loses nothing."""
        if not (transaction.is_commit_requested and transaction.offsets):
            return transaction.is_commit_requested
        with closing(self._create_inspector(transaction.offsets[0].topic)) as inspector:
            commits = inspector.get_commits(each.partition for each in transaction.offsets)
        return any(commits[each.partition].offset >= each.offset for each in transaction.offsets)

    def _create_inspector(self, topic: str) -> GroupInspector:
        return GroupInspector(self._settings, self._group, topic, REQUEST_TIMEOUT_SECONDS)


def _abort_offsets(producer: Producer, transaction: TransactionContent) -> None:
    producer.begin_transaction()
    try:
        send_offsets(producer, transaction.offsets, transaction.generation, REQUEST_TIMEOUT_SECONDS)
    except KafkaException as error:
        # The group rejects an old generation only after its partition is added to the transaction.
        if not error.args[0].txn_requires_abort():
            raise
    producer.abort_transaction(ABORT_TIMEOUT_SECONDS)


def _abort_outputs(producer: Producer, outputs: dict[PartitionKey, OutputMessage]) -> None:
    """librdkafka adds a partition to a transaction only for a record."""
    producer.begin_transaction()
    produce_outputs(
        producer,
        list(outputs.values()),
        lambda _: not producer.flush(REQUEST_TIMEOUT_SECONDS),
        partitions=[index for _, index in outputs],
    )
    producer.abort_transaction(ABORT_TIMEOUT_SECONDS)
