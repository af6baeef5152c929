"""Reads JSON Lines, plain text lines and JSON documents."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from streamer.errors import SetupError
from streamer.formats.readers.columns import ColumnMapper
from streamer.formats.readers.lines import split_lines
from streamer.formats.readers.rows import batch_messages, build_error, build_message
from streamer.formats.readers.text import decode_text, read_all_blocks
from streamer.pipeline.framing import unwrap_envelope
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source
from streamer.schema.limits import MAX_MESSAGE_BYTES

_WHITESPACE = re.compile(r"\s*")
# Includes full-width spaces, no-break spaces and the BOM, which are all invisible.
_BLANK_LINE = re.compile(rb"(?:\s|\xe3\x80\x80|\xc2\xa0|\xef\xbb\xbf)*+")


def read_lines(
    blocks: Iterable[bytes], file_name: str, columns: ColumnMapper, *, rename_all: bool
) -> Iterator[list[InputMessage]]:
    """A line with a `text` key is passed on unparsed, unless `rename_all` is set."""
    line_count = 0
    for lines in split_lines(blocks):
        yield [
            InputMessage(line, {"file": file_name, "line": number})
            if not rename_all and b'"text"' in line
            else _convert_line(line, {"file": file_name, "line": number}, columns)
            for number, line in enumerate(lines, line_count + 1)
            if line[:1] == b"{" or len(line) > MAX_MESSAGE_BYTES or not _BLANK_LINE.fullmatch(line)
        ]
        line_count += len(lines)


def read_document(
    blocks: Iterable[bytes], file_name: str, columns: ColumnMapper
) -> Iterator[list[InputMessage]]:
    """Accepts an array, an object, a concatenation of those, or a wrapper such as {"data": [...]}."""
    items = [
        item
        for value in _decode_values(decode_text(read_all_blocks(blocks)))
        for item in _extract_items(value, columns)
    ]
    return batch_messages(
        _convert_item(item, {"file": file_name, "item": number}, columns)
        for number, item in enumerate(items, 1)
    )


def _convert_line(line: bytes, source: Source, columns: ColumnMapper) -> InputMessage:
    if len(line) <= MAX_MESSAGE_BYTES and b"{" in line:
        with suppress(ValueError, RecursionError):  # the pipeline reports the cause
            if isinstance(fields := json.loads(line.decode("utf-8-sig")), dict):
                return _convert_item(fields, source, columns)
    return InputMessage(line, source)


def _convert_item(item: object, source: Source, columns: ColumnMapper) -> InputMessage:
    item = unwrap_envelope(item)
    if not isinstance(item, dict):
        return build_message(item if isinstance(item, str | list) else {"text": item}, source)
    try:
        field_indexes = columns.map_fields(list(item))
    except SetupError as error:  # keys differ between objects, so only this one is rejected
        return build_error("missing_text", str(error), source)
    values = list(item.values())
    field_indexes.pop("issued_at", None)  # the pipeline compares all its aliases
    fields = {**item, "text": None} | {field: values[index] for field, index in field_indexes.items()}
    if "text" not in item and isinstance(lines := fields["text"], list) and set(map(type, lines)) == {str}:
        fields["text"] = "\n".join(lines)  # corpora often store a text as a list of sentences
    return build_message(fields, source)


def _decode_values(content: str) -> Iterator[object]:
    decoder, end = json.JSONDecoder(), 0
    while (whitespace := _WHITESPACE.match(content, end)) and whitespace.end() < len(content):
        try:
            value, end = decoder.raw_decode(content, whitespace.end())
        except json.JSONDecodeError as error:
            raise SetupError(f"line {error.lineno}, column {error.colno} is not JSON ({error.msg})") from None
        except RecursionError, ValueError:
            raise SetupError("its JSON is nested too deeply, or has a number that is too long") from None
        yield value


def _extract_items(value: object, columns: ColumnMapper) -> list[Any]:
    if isinstance(value, dict):
        names = list(value)
        has_text = any(isinstance(value[names[index]], str) for index in columns.find_text_columns(names))
        lists = [each for each in value.values() if isinstance(each, list)]
        if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]):
            # An API response may have a top-level `description` in addition to the rows.
            rows_have_text = any(columns.find_text_columns(list(row)) for row in lists[0][:1])
            if not has_text or (rows_have_text and "text" not in value):
                return lists[0]
    return value if isinstance(value, list) else [value]
