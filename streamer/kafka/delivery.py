"""Enqueues outputs on a librdkafka producer, and collects the delivery result of each."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamer.pipeline.messages import OutputMessage

_ANY_PARTITION = -1


class DeliveryReport(NamedTuple):
    """By index into the outputs."""

    errors: dict[int, KafkaError]
    unconfirmed: set[int]  # no result when `flush` stopped waiting


def produce_outputs(
    producer: Producer,
    outputs: Sequence[OutputMessage],
    flush: Callable[[Collection[int]], bool],
    *,
    partitions: Sequence[int] | None = None,
    on_result: Callable[[int, Message], None] | None = None,
) -> DeliveryReport:
    """Calls `flush` whenever the queue is full, and once at the end.

    `flush` gets a live view of the unconfirmed indexes. It returns True once the queue is empty, or False
    to stop waiting, which leaves the remaining outputs unconfirmed. `on_result` gets the index and the
    message of each delivery result, even one that arrives after this function has returned.
    """
    errors: dict[int, KafkaError] = {}
    unconfirmed: set[int] = set()

    def on_delivery(index: int, error: KafkaError | None, message: Message) -> None:
        unconfirmed.discard(index)
        if error is not None:
            errors[index] = error
        if on_result:
            on_result(index, message)

    for index, output in enumerate(outputs):
        partition = partitions[index] if partitions else _ANY_PARTITION
        try:
            while not _enqueue_output(producer, output, partition, partial(on_delivery, index)):
                if not flush(unconfirmed):
                    return DeliveryReport(dict(errors), unconfirmed.union(range(index, len(outputs))))
            unconfirmed.add(index)
        except KafkaException as error:
            errors[index] = error.args[0]
    flush(unconfirmed)
    return DeliveryReport(dict(errors), set(unconfirmed))  # copies: a purge runs the callbacks


def _enqueue_output(
    producer: Producer,
    output: OutputMessage,
    partition: int,
    on_delivery: Callable[[KafkaError | None, Message], None],
) -> bool:
    """False if the queue is full. An output that exceeds even an empty queue raises MSG_SIZE_TOO_LARGE."""
    try:
        producer.produce(
            output.topic,
            output.value,
            output.key,
            partition,
            on_delivery=on_delivery,
            timestamp=output.timestamp or 0,
            headers=list(output.headers),
        )
    except BufferError:
        if not len(producer):
            raise KafkaException(KafkaError(KafkaError.MSG_SIZE_TOO_LARGE)) from None
        return False
    return True
