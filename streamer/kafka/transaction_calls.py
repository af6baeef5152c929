"""Bounds librdkafka's blocking transaction calls, so that a caller can always cancel them."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from streamer.kafka.batch import BatchAbandonedError

log = logging.getLogger(__name__)

CALL_TIMEOUT_SECONDS = 1.0  # a blocking call is resumed this often, to check whether it is cancelled
ABORT_TIMEOUT_SECONDS = 3.0
TIMEOUT_MARGIN_SECONDS = 7.0  # an overloaded broker can exceed a timeout by several seconds


def retry_call(call: Callable[[float], object], is_cancelled: Callable[[], bool]) -> None:
    """Passes a timeout to `call`, and repeats it after each retriable error."""
    while not is_cancelled():
        try:
            call(CALL_TIMEOUT_SECONDS)
        except KafkaException as error:
            if not error.args[0].retriable():
                raise
            log.warning("Waiting for Kafka's transaction coordinator (%s)", error.args[0].name())
            time.sleep(0.1)
        else:
            return
    raise BatchAbandonedError


def send_offsets(
    producer: Producer, offsets: list[TopicPartition], generation: object, timeout_s: float
) -> None:
    """As `send_offsets_to_transaction`. After an error that is not retriable, replace `producer`.

    librdkafka 2.17 ignores `timeout_s` while it waits for a connection to the group coordinator. After an
    outage, it can wait indefinitely on a cached broker handle that it has decommissioned. The call cannot be
    interrupted, so it runs on a daemon thread, which keeps `producer` alive until the call returns.
    """
    result: Future[None] = Future()

    def run_call() -> None:
        try:
            producer.send_offsets_to_transaction(offsets, generation, timeout_s)
        except Exception as error:
            result.set_exception(error)
        else:
            result.set_result(None)

    Thread(target=run_call, name="send-offsets", daemon=True).start()
    if not wait([result], timeout_s + TIMEOUT_MARGIN_SECONDS).done:
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "no connection to the group coordinator"))
    result.result()
