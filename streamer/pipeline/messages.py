"""The pipeline's input and output messages, independent of the transport."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from streamer.errors import InvalidInputError
from streamer.schema.envelope import Source

Headers = Sequence[tuple[str, bytes | None]]


@dataclass(slots=True)
class InputMessage:
    value: bytes
    source: Source  # topic, partition and offset; or file and line
    key: bytes | None = None
    headers: Headers = ()
    timestamp: int | None = None  # milliseconds since 1970
    encoding: str = "utf-8"
    read_error: InvalidInputError | None = None  # for a file row that could not be converted to a value

    @property
    def default_id(self) -> str:
        """The same on redelivery."""
        return ":".join(map(str, self.source.values()))


@dataclass(slots=True)
class OutputMessage:
    topic: str
    value: bytes
    key: bytes | None
    headers: Headers
    timestamp: int | None = None  # None: the time of publishing


def slice_messages(messages: Sequence[InputMessage], max_bytes: int) -> Iterator[Sequence[InputMessage]]:
    start = size = 0
    for index, message in enumerate(messages):
        if index > start and size + len(message.value) > max_bytes:
            yield messages[start:index]
            start, size = index, 0
        size += len(message.value)
    if messages:
        yield messages[start:]
