"""Detects a file's format from its name and first bytes, and reads it as batches of messages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import PurePath

from streamer.errors import SetupError
from streamer.formats.readers import json_rows, plain_text, signatures
from streamer.formats.readers.columns import ColumnMapper, FieldAliases
from streamer.formats.readers.context import FileContext
from streamer.formats.readers.delimited import detect_separator, read_delimited
from streamer.formats.readers.layout import texts
from streamer.formats.readers.layout.documents import read_document
from streamer.formats.readers.layout.headers import has_only_names
from streamer.formats.readers.office.html import parse_html
from streamer.formats.readers.rows import batch_messages
from streamer.formats.readers.text import decode_text, read_all_blocks, transcode_to_utf8
from streamer.formats.result_columns import get_table_columns
from streamer.pipeline.key_names import get_spellings, normalize_name
from streamer.pipeline.messages import InputMessage
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import SLICE_BYTES, InputSpec

INPUT_FORMATS = ("lines", "json", "csv", "tsv", "whole")
_FORMAT_BY_SUFFIX = {".jsonl": "lines", ".ndjson": "lines", ".csv": "csv", ".tsv": "tsv", ".tab": "tsv"}
_JSON_DOCUMENT = re.compile(rb'\[\s*(?:[{\]]|"[^\r\n]*"\s*[,\]]|\Z)|\{[ \t]*[\r\n]')


@dataclass(frozen=True)
class FileOptions:
    text_column: str | None = None
    encoding: str | None = None
    input_format: str | None = None  # one of INPUT_FORMATS


def read_batches(
    stream: BufferedIOBase,
    file_name: str,
    task: str | None,
    options: FileOptions,
    *,
    extra_names: FieldAliases | None = None,
    rename_all: bool = False,
) -> Iterator[list[InputMessage]]:
    """Yields UTF-8 messages in which the task's input keys and `extra_names` have their canonical names.

    An invalid row still yields a message, which the pipeline rejects. Only an unreadable file raises
    SetupError. With no `task`, each row or line is a text. `rename_all` is for labelled files: it resolves
    the names even in a JSON line that has a `text` key, and keeps their columns out of the text.
    """
    context = _build_context(stream, file_name, task, options, extra_names or {}, rename_all)
    try:
        prefix, blocks = _peek_prefix(iter(partial(stream.read1, SLICE_BYTES), b""))
        if signatures.is_office_file(prefix):
            from streamer.formats.readers.office.containers import read_office_file  # slow to import

            yield from batch_messages(read_office_file(prefix, blocks, context))
        else:
            signatures.validate_signature(prefix)
            text_blocks = transcode_to_utf8(blocks, options.encoding)
            yield from _read_text(text_blocks, context, rename_all or bool(options.text_column))
    except SetupError as error:
        raise SetupError(f"Cannot read {file_name}: {error}.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {file_name}: {error.strerror or error}.") from None


def _build_context(
    stream: BufferedIOBase,
    file_name: str,
    task: str | None,
    options: FileOptions,
    extra_names: FieldAliases,
    is_labelled: bool,
) -> FileContext:
    spec, names = (TASKS[task].input, get_spellings(task)) if task else (InputSpec(), {})
    reserved = {**names, **spec.label_names, **(extra_names if is_labelled else {}), "text": ()}
    reserved_names = [*reserved, *chain(*reserved.values()), *(get_table_columns(task) if task else ())]
    columns = ColumnMapper({**extra_names, **names}, options.text_column)
    return FileContext(
        file_name,
        columns,
        spec,
        options.input_format,
        frozenset(map(normalize_name, reserved_names)),
        stream.seekable(),
    )


def _read_text(
    blocks: Iterator[bytes], context: FileContext, rename_all: bool
) -> Iterator[list[InputMessage]]:
    prefix, blocks = _peek_prefix(blocks)
    is_html = signatures.is_html(prefix, PurePath(context.file_name).suffix.lower())
    match "html" if is_html else context.input_format or _detect_text_format(prefix, context):
        case "json":
            return json_rows.read_document(blocks, context.file_name, context.columns)
        case "csv" | "tsv" as table_format:
            return read_delimited(blocks, context, "," if table_format == "csv" else "\t")
        case "html":
            return batch_messages(read_document(parse_html(decode_text(read_all_blocks(blocks))), context))
        case "whole":
            return plain_text.read_whole(blocks, context)
    return plain_text.read_separate_lines(blocks, context, rename_all=rename_all)


def _peek_prefix(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Reads up to the first non-whitespace block. Returns those bytes and the complete block stream."""
    prefix = b""
    while not prefix.strip() and len(prefix) < SLICE_BYTES and (block := next(blocks, None)) is not None:
        prefix += block
    return prefix, chain([prefix], blocks)


def _detect_text_format(prefix: bytes, context: FileContext) -> str:
    suffix, columns = PurePath(context.file_name).suffix.lower(), context.columns
    signatures.validate_text(prefix, suffix)
    suffix_format = _FORMAT_BY_SUFFIX.get(suffix)
    content = prefix.removeprefix(b"\xef\xbb\xbf").strip()
    if suffix_format in ("csv", "tsv"):
        return suffix_format
    lines = content.splitlines()
    if _JSON_DOCUMENT.match(content) and not (suffix_format and len(lines) > 1 and lines[0].endswith(b"]")):
        return "json"
    if suffix_format or content.startswith(b"{"):
        return "json" if suffix == ".json" and len(lines) == 1 else "lines"
    # Excel's "Unicode text" is a table in a .txt file, and a pipe has no file extension.
    _, header = detect_separator(lines, columns) or (None, None)
    is_table = header and has_only_names(header) and (header.line_number == 1 or len(header.cells) > 1)
    if columns.text_column or (is_table and header and len(header.cells) > 1):
        return "csv"
    first_lines = plain_text.get_first_lines(prefix)
    if texts.is_one_text(first_lines, context) and not any(line.startswith('{"') for line in first_lines):
        return "whole"
    return "csv" if is_table else "lines"
