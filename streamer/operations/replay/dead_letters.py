"""Parses a dead letter into the position, key and headers of its original message."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from streamer.pipeline.messages import Headers
from streamer.schema.dead_letters import DEAD_LETTER_SCHEMA, HEADER_PREFIX

_VALID_NAME = re.compile(r"[\w.-]+")


class MessagePosition(NamedTuple):
    """A message's position. `timestamp` distinguishes a deleted topic from a recreated one."""

    topic: str
    partition: int
    offset: int
    timestamp: int | None

    @classmethod
    def from_message(cls, message: Any) -> MessagePosition:
        _, timestamp = message.timestamp()
        return cls(
            message.topic(), message.partition(), message.offset(), timestamp if timestamp > 0 else None
        )

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"

    def follows(self, other: MessagePosition) -> bool:
        if self[:2] == other[:2]:
            return self.offset > other.offset
        return (self.timestamp or 0) >= (other.timestamp or 0)  # offsets are not comparable


@dataclass(slots=True)
class DeadLetter:
    origin: MessagePosition
    task: str
    cause: str
    key: bytes | None
    headers: Headers
    is_pointer: bool = False  # the value was omitted and must be fetched from the input topic


def parse_dead_letter(message: Any) -> DeadLetter | None:
    """Returns None if `message` is not a valid dead letter of DEAD_LETTER_SCHEMA."""
    try:
        headers = message.headers() or ()
        metadata = {
            name.removeprefix(HEADER_PREFIX): (value or b"").decode()
            for name, value in headers
            if name.startswith(HEADER_PREFIX)
        }
        # The dead letter's Kafka timestamp differs from the original's if its topic rejected that one.
        timestamp = int(metadata["timestamp"]) if "timestamp" in metadata else None
        origin = MessagePosition(
            metadata["topic"], int(metadata["partition"]), int(metadata["offset"]), timestamp
        )
        is_valid = (
            metadata["schema"] == DEAD_LETTER_SCHEMA
            and message.value() is not None
            and all(_VALID_NAME.fullmatch(metadata[name]) for name in ("topic", "task", "cause"))
            and 0 <= origin.partition < 2**31
            and all(0 <= number < 2**63 for number in (origin.offset, timestamp or 0))
        )
    except KeyError, ValueError, SystemError:  # SystemError: a header's name is not UTF-8
        return None
    if not is_valid:
        return None
    original_headers = [header for header in headers if not header[0].startswith(HEADER_PREFIX)]
    is_pointer = metadata.get("original-omitted") == "true"
    return DeadLetter(
        origin, metadata["task"], metadata["cause"], message.key(), original_headers, is_pointer
    )
