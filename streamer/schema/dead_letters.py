"""The headers of a dead letter, and the receipt of its replay."""

from typing import Literal, NotRequired, TypedDict

DEAD_LETTER_SCHEMA = "dead-letter.v1"
HEADER_PREFIX = "railstream."

DeadLetterHeaders = TypedDict(
    "DeadLetterHeaders",
    {
        "railstream.schema": Literal["dead-letter.v1"],
        "railstream.task": str,
        "railstream.cause": str,
        "railstream.detail": str,
        "railstream.topic": str,
        "railstream.partition": str,
        "railstream.offset": str,
        "railstream.timestamp": NotRequired[str],
        "railstream.original-omitted": NotRequired[Literal["true"]],
    },
)


class MessagePositionFields(TypedDict):
    topic: str
    partition: int
    offset: int
    timestamp: int | None


class ReplayReceipt(TypedDict):
    """Says that `railstream replay` has sent a dead letter back."""

    schema: Literal["replay-receipt.v1"]
    of: MessagePositionFields
    copy: MessagePositionFields
    first: MessagePositionFields
    """Where the message stood before any replay."""
