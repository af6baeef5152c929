"""When a topic rejects a record, decides whether the cause is the message or the topic's settings."""

from collections import defaultdict
from collections.abc import Iterable

from confluent_kafka import KafkaError

from streamer.errors import Fault, InvalidInputError
from streamer.kafka.errors import TOO_LARGE
from streamer.pipeline.messages import OutputMessage
from streamer.pipeline.processor import MAX_CONSECUTIVE_FAILURES

SMALL_RECORD_BYTES = 1024  # a topic that rejects this size is misconfigured
LARGE_RECORD_BYTES = 1024 * 1024  # above Kafka's default limit, so these never count against a topic


class RejectionClassifier:
    def __init__(self) -> None:
        self._consecutive_rejections: defaultdict[str, set[str]] = defaultdict(set)

    def record_accepted(self, topics: Iterable[str]) -> None:
        for topic in topics:
            self._consecutive_rejections.pop(topic, None)

    def classify_rejection(
        self, message_id: str, output: OutputMessage, error: KafkaError
    ) -> InvalidInputError:
        """Why the message is dead-lettered. Raises Fault if the topic would reject other messages too."""
        is_too_large, size = error.code() in TOO_LARGE, _count_bytes(output)
        # A compacted topic needs a key. The worker decides all else about a record's form and timestamp.
        is_keyless = error.code() == KafkaError.INVALID_RECORD and output.key is None
        rejected_ids = self._consecutive_rejections[output.topic]
        if not (is_too_large and size > LARGE_RECORD_BYTES):
            rejected_ids.add(message_id)
        if len(rejected_ids) >= MAX_CONSECUTIVE_FAILURES:
            rejected = f"{len(rejected_ids)} records in a row"
        elif is_keyless or (is_too_large and size > SMALL_RECORD_BYTES):
            return describe_rejection(output, error)
        else:
            rejected = f"an ordinary record of {size:,} bytes"
        settings = "max.message.bytes" if is_too_large else "cleanup.policy and timestamp limits"
        raise Fault(f"{output.topic} rejected {rejected} ({error.name()}). Check its {settings}.")


def describe_rejection(output: OutputMessage, error: KafkaError) -> InvalidInputError:
    detail = f"{output.topic} did not take the {_count_bytes(output):,}-byte record ({error.name()})"
    return InvalidInputError("output_too_large" if error.code() in TOO_LARGE else "output_rejected", detail)


def _count_bytes(output: OutputMessage) -> int:
    header_bytes = sum(len(name) + len(value or b"") for name, value in output.headers)
    return len(output.value) + len(output.key or b"") + header_bytes
