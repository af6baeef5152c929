"""Reads a text file that is not a table or JSON: one text in each line, or one in all lines."""

from collections.abc import Iterable, Iterator
from itertools import islice

from streamer.errors import SetupError
from streamer.formats.readers import json_rows
from streamer.formats.readers.context import FileContext, report_notice
from streamer.formats.readers.layout import texts
from streamer.formats.readers.layout.forms import Line
from streamer.formats.readers.layout.headers import HEADER_SEARCH_ROWS
from streamer.formats.readers.layout.sheets import report_line_by_line
from streamer.formats.readers.rows import batch_messages, build_message
from streamer.formats.readers.text import decode_text, read_all_blocks
from streamer.pipeline.messages import InputMessage

MAX_LINE_COUNT = 1_000_000


def get_first_lines(prefix: bytes) -> list[str]:
    lines = (line.strip() for line in decode_text(prefix).removeprefix("\ufeff").splitlines())
    return list(islice(filter(None, lines), HEADER_SEARCH_ROWS))


def read_whole(blocks: Iterable[bytes], context: FileContext) -> Iterator[list[InputMessage]]:
    content = read_all_blocks(blocks)
    if context.input_format:
        return iter([[build_message({"text": decode_text(content)}, context.source | {"line": 1})]])
    advice = "If each line is a text, give --input-format lines"
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINE_COUNT:
        raise SetupError(f"it starts like one text, but has over {MAX_LINE_COUNT:,} lines. {advice}")
    report_notice(context.source, f"its form shows a text of several lines. {advice}")
    lines = (Line(number, decode_text(line)) for number, line in enumerate(content.splitlines(), 1))
    return batch_messages(texts.read_texts(lines, context.source, context))


def read_separate_lines(
    blocks: Iterable[bytes], context: FileContext, *, rename_all: bool
) -> Iterator[list[InputMessage]]:
    """Reports the assumption at the second line that is not JSON."""
    plain_count = 0
    for batch in json_rows.read_lines(blocks, context.file_name, context.columns, rename_all=rename_all):
        if plain_count < 2:
            plain_count += sum(b"{" not in message.value[:8] for message in batch if message.value)
            if plain_count >= 2:
                report_line_by_line(context.source, context)
        yield batch
