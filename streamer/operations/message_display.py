"""Formats a Kafka message for a terminal, as a short summary or as one line of JSON."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import orjson
from confluent_kafka import Message
from rich.text import Text

from streamer.operations.message_content import (
    EncodingsByTask,
    extract_task_values,
    find_input_task,
    read_content,
)
from streamer.pipeline.aliases import resolve_aliases
from streamer.pipeline.issued_at import CHINA
from streamer.pipeline.topics import Topics

_COMMON_FIELDS = ("text", "status", "state", "cause", "detail", "review", "warnings")
_CHANGE_FIELDS = ("change", "previous_grade", "grade", "toll", "status", "review")
# Message text must not control the terminal or reorder the displayed digits.
_C0_CONTROL = re.compile(r"[\x00-\x1f]")
_C1_OR_BIDI_CONTROL = re.compile(r"[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def format_message(message: Message, topics: Topics, encodings: EncodingsByTask) -> Text:
    content = read_content(message, topics, encodings)
    if task := find_input_task(message, topics):
        content = resolve_aliases(content, task)
    timestamp = "-"
    with suppress(ValueError, OverflowError):  # a producer can set any timestamp
        timestamp = f"{datetime.fromtimestamp(message.timestamp()[1] // 1000, CHINA):%Y-%m-%d %H:%M:%S}"
    identifiers = _format_line(
        {"id": content.get("id"), "key": message.key(), "at": f"{message.partition()}:{message.offset()}"}
    )
    heading = Text.assemble((timestamp, "dim"), " ", format_topic(message, topics), " ", identifiers)
    return Text("\n").join([heading, *format_details(content)])


def format_json_line(message: Message, topics: Topics, encodings: EncodingsByTask) -> bytes:
    # These characters occur only inside strings, where an escape parses to the same value.
    return _escape_controls(orjson.dumps(read_content(message, topics, encodings)).decode()).encode()


def format_topic(message: Message, topics: Topics) -> Text:
    topic = str(message.topic())
    return Text(topic, style="bold red" if topic in topics.list_alert_topics() else "bold cyan")


def format_details(content: dict[str, Any]) -> Iterator[Text]:
    task_values = extract_task_values(content)
    for row in task_values.rows:
        yield Text(f"  {_format_line(row)}")
    for name, value in task_values.shared.items():
        items = value if isinstance(value, list) else [value]
        if value is not False and (line := " ".join(map(_format_line, items))):
            yield Text(f"  {name}: {line}")
    is_change = content.get("schema") == "incident-change.v1"
    for name in _CHANGE_FIELDS if is_change else _COMMON_FIELDS:
        if line := _format_line(content.get(name)):
            yield Text(f"  {name}: {line}")


def _format_line(value: Any) -> str:
    return _escape_controls(_C0_CONTROL.sub(" ", _format_value(value)))


def _escape_controls(text: str) -> str:
    return _C1_OR_BIDI_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join([f"{name}={text}" for name, item in value.items() if (text := _format_value(item))])
    if isinstance(value, list):
        return ",".join(map(_format_value, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)
