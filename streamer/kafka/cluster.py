"""Kafka access for one-shot commands. Reads stop at the current end offsets, and requests time out."""

import logging
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ClusterMetadata

from streamer.errors import Fault, SetupError
from streamer.kafka.admin import get_topic_config
from streamer.kafka.clients import build_client
from streamer.kafka.delivery import produce_outputs
from streamer.kafka.errors import describe_corrupt_message, is_corruption
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.settings import Settings

PartitionOffsets = dict[int, int]  # for each partition, the next offset to read
TopicOffsets = dict[tuple[str, int], int]  # by topic and partition

REQUEST_TIMEOUT_SECONDS = 30
# librdkafka would log repeatedly to standard error what the caller receives as one exception.
SILENT_LOGGER = logging.Logger("librdkafka", logging.CRITICAL + 1)
_ADVICE_BY_ERROR_CODE = {
    KafkaError._AUTHENTICATION: "Check sasl.mechanism, sasl.username and sasl.password in --kafka-config.",
    KafkaError._SSL: "Check security.protocol and the ssl. properties in --kafka-config.",
}


class ClusterClient:
    def __init__(self, settings: Settings, timeout_s: float = 5) -> None:
        """Raises SetupError if no broker responds within `timeout_s`."""
        self.settings = settings
        self.timeout_s = timeout_s
        errors: list[KafkaError] = []
        self.admin = self._build_client(AdminClient, "admin", {"error_cb": errors.append})
        try:
            self.metadata = self.admin.list_topics(timeout=timeout_s)
        except KafkaException as exception:
            self.admin.poll(0)
            specific_errors = [each for each in errors if each.code() != KafkaError._ALL_BROKERS_DOWN]
            error = specific_errors[-1] if specific_errors else exception.args[0]
            advice = _ADVICE_BY_ERROR_CODE.get(
                error.code(), "Start Kafka, or check --brokers, and security.protocol in --kafka-config."
            )
            raise SetupError(f"No broker answered in {timeout_s:g} s ({error.str()}). {advice}") from None

    def refresh_metadata(self) -> ClusterMetadata:
        try:
            self.metadata = self.admin.list_topics(timeout=self.timeout_s)
        except KafkaException as error:
            raise Fault(f"No broker answered in {self.timeout_s:g} s ({error.args[0].str()}).") from None
        return self.metadata

    def get_topic_config(self, topic: str) -> dict[str, str]:
        entries = get_topic_config(self.admin, topic, self.timeout_s)
        return {name: str(entry.value) for name, entry in entries.items()}

    def scan_topic(self, topic: str, next_offsets: PartitionOffsets | None = None) -> Iterator[Message]:
        """Committed messages up to the current end. Starts at `next_offsets`, and advances them."""
        if topic not in self.metadata.topics:
            return
        next_offsets = {} if next_offsets is None else next_offsets
        partitions = self.metadata.topics[topic].partitions
        with closing(self.create_reader()) as consumer:
            ends = {
                (topic, index): consumer.get_watermark_offsets(
                    TopicPartition(topic, index), REQUEST_TIMEOUT_SECONDS
                )[1]
                for index in partitions
            }
            starts = [
                TopicPartition(topic, each, next_offsets.get(each, OFFSET_BEGINNING)) for each in partitions
            ]
            reached_offsets = yield from self.read_until_offsets(consumer, starts, ends)
        next_offsets.update({index: offset for (_, index), offset in reached_offsets.items()})

    def read_until_offsets(
        self, consumer: Consumer, starts: list[TopicPartition], ends: TopicOffsets
    ) -> Generator[Message, None, TopicOffsets]:
        """Returns the next offset to read on each partition."""
        consumer.assign(starts)
        reached_offsets: TopicOffsets = {}
        topic_names = ", ".join(sorted({each.topic for each in starts}))
        while len(reached_offsets) < len(starts):
            message = self._poll_message(consumer, topic_names)
            if (partition := (message.topic(), message.partition())) in reached_offsets:
                continue
            if message.error() or message.offset() >= ends[partition]:
                consumer.pause([TopicPartition(*partition)])
                reached_offsets[partition] = message.offset()
            else:
                yield message
        return reached_offsets

    def fetch_message(self, topic: str, partition: int, offset: int) -> Message | None:
        """None if retention or compaction has removed it."""
        if topic not in self.metadata.topics or partition not in self.metadata.topics[topic].partitions:
            return None
        with closing(self.create_reader()) as consumer:
            consumer.assign([TopicPartition(topic, partition, offset)])
            message = self._poll_message(consumer, topic)
        return message if not message.error() and message.offset() == offset else None

    def send_outputs(
        self, outputs: Sequence[OutputMessage], partitions: Sequence[int] | None = None
    ) -> list[Message | KafkaError]:
        """For each output, the message as written or the delivery error. Blocks until all have one."""

        def flush_producer(_: object) -> bool:
            self._producer.flush()  # bounded by message.timeout.ms
            return True

        results: dict[int, Message | KafkaError] = {}
        report = produce_outputs(
            self._producer, outputs, flush_producer, partitions=partitions, on_result=results.__setitem__
        )
        results |= report.errors
        return [results[index] for index in range(len(outputs))]

    @cached_property
    def _producer(self) -> Producer:
        return self._build_client(
            Producer, "producer", {"message.timeout.ms": REQUEST_TIMEOUT_SECONDS * 1000}
        )

    def create_reader(self, wait_ms: int = 10) -> Consumer:
        # The client requires a group. It is never joined, and nothing is committed to it.
        overrides = {"group.id": f"{self.settings.group}.replay", "auto.offset.reset": "earliest"}
        # The end of a partition is reported after `wait_ms`.
        overrides |= {"enable.partition.eof": "true", "fetch.wait.max.ms": str(wait_ms)}
        return self._build_client(Consumer, "consumer", overrides)

    def _poll_message(self, consumer: Consumer, topic: str) -> Any:
        """A message, or a partition's EOF event."""
        deadline = time.monotonic() + REQUEST_TIMEOUT_SECONDS
        reason = "no response"
        while (remaining_s := deadline - time.monotonic()) > 0:
            if (message := consumer.poll(remaining_s)) is None:
                continue
            if (error := message.error()) is None or error.code() == KafkaError._PARTITION_EOF:
                return message
            if is_corruption(error):
                raise Fault(describe_corrupt_message(message))
            reason = error.str()
            if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                break
        raise Fault(f"Cannot read {topic} ({reason}). Check the brokers, and this client's access to it.")

    def _build_client[Client](
        self, client_class: Callable[[dict[str, Any]], Client], role: str, overrides: dict[str, Any]
    ) -> Client:
        return build_client(client_class, role, self.settings, {"logger": SILENT_LOGGER, **overrides})
