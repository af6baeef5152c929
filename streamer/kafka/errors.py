"""Classes of Kafka errors, by what the caller must do about them."""

from confluent_kafka import KafkaError, Message

TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)
# One output can cause these. Any other failure would affect the other outputs too.
REJECTIONS = (*TOO_LARGE, KafkaError.INVALID_RECORD, KafkaError.INVALID_TIMESTAMP)
MISSING_TOPIC = (
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
)
# A consumer delivers a fatal error, such as a fenced static member, as _FATAL without the `fatal` flag.
_FATAL = (KafkaError._FATAL, KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.GROUP_AUTHORIZATION_FAILED)
# A failed checksum, the broker's CORRUPT_MESSAGE, and a batch that cannot be decompressed or parsed.
_CORRUPTION = (
    KafkaError._BAD_MSG,
    KafkaError.INVALID_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED,
)


def is_fatal(error: KafkaError) -> bool:
    return error.fatal() or error.code() in _FATAL


def is_corruption(error: KafkaError) -> bool:
    return error.code() in _CORRUPTION


def describe_corrupt_message(message: Message) -> str:
    error = message.error()
    return describe_corruption(
        f"{message.topic()}:{message.partition()}", message.offset(), error.str() if error else None
    )


def describe_corruption(partition_name: str, offset: int | None, reason: str | None) -> str:
    return (
        f"{partition_name} is corrupt at offset {offset} ({reason}). Elect a replica with an intact copy as "
        "leader; or have those messages sent again, and move the group's offset past them."
    )
