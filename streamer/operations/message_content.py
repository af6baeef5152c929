"""Decodes any Kafka message for display, without trusting its structure."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson
from confluent_kafka import Message

from streamer.errors import InvalidInputError
from streamer.kafka.batch import get_headers
from streamer.pipeline.decoder import decode_message
from streamer.pipeline.framing import read_framed_json, unwrap_envelope
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.topics import Topics
from streamer.schema.dead_letters import HEADER_PREFIX
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import TableValues
from streamer.text.json_nesting import MAX_DEPTH, build_depth_error, exceeds_depth, truncate_json

EncodingsByTask = Mapping[str, str]


def read_content(message: Message, topics: Topics, encodings: EncodingsByTask) -> dict[str, Any]:
    """A dead letter yields its metadata headers. Any other value that is not a JSON object yields `text`."""
    if message.topic() == topics.dead_letter:
        return {
            name.removeprefix(HEADER_PREFIX): (value or b"").decode(errors="replace")
            for name, value in get_headers(message)
            if name.startswith(HEADER_PREFIX)
        }
    value, encoding = message.value() or b"", encodings.get(find_input_task(message, topics) or "", "utf-8")
    try:
        text = read_framed_json(value, encoding) or value.decode(encoding, "replace")
    except InvalidInputError as error:
        return {"cause": error.cause, "detail": error.detail}
    try:
        content = unwrap_envelope(orjson.loads(text))
    except orjson.JSONDecodeError:
        content = None
        is_too_deep = text.lstrip().startswith(("{", "[")) and truncate_json(text) != text
    else:
        is_too_deep = exceeds_depth(content, MAX_DEPTH + 1)  # `meta` is one level down
        if isinstance(content, str) and text.lstrip().startswith("{"):  # an envelope's payload
            text = content
    if is_too_deep:
        depth_error = build_depth_error()
        return {"text": text, "cause": depth_error.cause, "detail": depth_error.detail}
    return content if isinstance(content, dict) else {"text": text}


def read_input_text(message: InputMessage, task: str) -> str:
    """Empty if `message` has no readable text."""
    with suppress(InvalidInputError):
        if isinstance(text := decode_message(message, task).get("text"), str):
            return text.encode(errors="replace").decode()  # no writer accepts a lone surrogate
    return ""


def find_input_task(message: Message, topics: Topics) -> str | None:
    return next((task for task, topic in topics.inputs.items() if topic == message.topic()), None)


def extract_task_values(content: dict[str, Any]) -> TableValues:
    """The values of the `columns` of the task whose schema `content` has. Empty for any other schema."""
    spec = next((spec for spec in TASKS.values() if spec.schema == content.get("schema")), None)
    if spec is None:
        return TableValues({})
    values, rows = {name: content[name] for name in spec.columns if name in content}, []
    # A reduced alert lacks some fields, and another producer can write any structure.
    with suppress(LookupError, TypeError, AttributeError, ValueError):
        flattened = spec.flatten_record(content)
        values = {**flattened.shared, **values, **flattened.shared}  # the flattened columns come first
        rows = [
            {name: value for name, value in row.items() if name in spec.columns} for row in flattened.rows
        ]
    return TableValues(values, rows)
