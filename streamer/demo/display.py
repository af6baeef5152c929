"""Prints each sample next to the messages that the worker published for it."""

from collections.abc import Iterator, Sequence

from confluent_kafka import Message
from rich.console import Console
from rich.table import Table
from rich.text import Text

from streamer.demo.runner import SampleResult
from streamer.errors import InvalidInputError
from streamer.operations.message_content import read_content
from streamer.operations.message_display import format_details, format_topic
from streamer.pipeline.decoder import decode_value
from streamer.pipeline.topics import Topics

_TOPICS = Topics()


def print_results(results: Sequence[SampleResult], console: Console) -> None:
    for task in dict.fromkeys(result.task for result in results):
        table = Table(show_lines=True, expand=True)
        table.add_column(f"In: {_TOPICS.inputs[task]}", ratio=2, overflow="fold")
        table.add_column("Out", ratio=3, overflow="fold")
        for result in results:
            if result.task == task:
                received = sorted(result.received, key=lambda each: each.topic() != _TOPICS.outputs[task])
                lines = [line for message in received for line in _format_output(message, task)]
                table.add_row(Text(_get_input_text(result.sent, task)), Text("\n").join(lines))
        console.print(table)


def _get_input_text(value: bytes, task: str) -> str:
    try:
        return decode_value(value, "utf-8", task)["text"]
    except InvalidInputError:
        return value.decode()


def _format_output(message: Message, task: str) -> Iterator[Text]:
    yield Text.assemble("→ ", format_topic(message, _TOPICS))
    if message.topic() in (_TOPICS.outputs[task], _TOPICS.dead_letter):
        yield from format_details(read_content(message, _TOPICS, {}))
