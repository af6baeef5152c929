"""Converts a row of any format to the message that a Kafka producer would send."""

import json
from collections.abc import Iterable, Iterator
from datetime import date

from streamer.errors import InvalidInputError
from streamer.formats.readers.text import encode_text
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source
from streamer.tasks.spec import SLICE_BYTES
from streamer.text.json_nesting import truncate_value


def build_message(fields: object, source: Source) -> InputMessage:
    # orjson would raise on a long integer or a surrogate, and it is the pipeline that must report those.
    try:
        content = _serialize_fields(fields)
    except RecursionError:
        content = _serialize_fields(truncate_value(fields))  # still exceeds the pipeline's depth limit
    return InputMessage(encode_text(content), source)


def build_error(cause: str, detail: str, source: Source) -> InputMessage:
    return InputMessage(b"", source, read_error=InvalidInputError(cause, detail))


def _serialize_fields(fields: object) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":"), default=_serialize_date)


def _serialize_date(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError(f"A message cannot hold a value of type {type(value).__name__}.")
    return value.isoformat()


def batch_messages(messages: Iterable[InputMessage | None]) -> Iterator[list[InputMessage]]:
    """Batches up to SLICE_BYTES. None flushes the batch, so that a slow pipe gets its results at once."""
    batch: list[InputMessage] = []
    batch_bytes = 0
    for message in messages:
        if message:
            batch.append(message)
            batch_bytes += len(message.value) + 1
        if batch and (message is None or batch_bytes >= SLICE_BYTES):
            yield batch
            batch, batch_bytes = [], 0
    if batch:
        yield batch


def format_source(source: Source) -> str:
    """For example `sheet 三月, line 4`."""
    return ", ".join(f"{name} {value}" for name, value in source.items() if name != "file")
