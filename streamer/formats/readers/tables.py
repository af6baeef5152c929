"""Reads a small CSV file or workbook as rows of cells, for files that hold settings and not texts."""

from collections.abc import Callable, Iterable, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from streamer.errors import SetupError
from streamer.formats.readers import signatures
from streamer.formats.readers.context import report_skipped
from streamer.formats.readers.delimited import SEPARATORS, parse_rows
from streamer.formats.readers.layout.blocks import Document, align_rows
from streamer.formats.readers.layout.headers import HEADER_SEARCH_ROWS
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.lines import split_lines
from streamer.formats.readers.office.html import parse_html
from streamer.formats.readers.text import decode_text, read_all_blocks, transcode_to_utf8
from streamer.schema.envelope import Source

MAX_TABLE_FILE_BYTES = 16 * 1024 * 1024

type HeaderTest = Callable[[Sequence[str]], bool]


class Table(NamedTuple):
    source: Source
    rows: list[TableRow]  # the non-empty ones, from the header on


def read_tables(path: Path, is_header: HeaderTest, expected_header: str) -> list[Table]:
    """Returns each table or sheet that has a header. `expected_header` describes one, for the SetupError."""
    source: Source = {"file": path.name}
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_TABLE_FILE_BYTES + 1)
        if len(content) > MAX_TABLE_FILE_BYTES:
            raise SetupError(f"it exceeds {MAX_TABLE_FILE_BYTES >> 20} MiB")
        if signatures.is_office_file(content):
            tables = _read_office_tables(content, source, is_header)
        else:
            tables = _read_text_tables(content, path.suffix.lower(), source, is_header)
        if not tables:
            raise SetupError(f"no header row has {expected_header}")
    except SetupError as error:
        raise SetupError(f"Cannot read {path}: {error}.") from None
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror or error}.") from None
    return tables


def _read_office_tables(content: bytes, source: Source, is_header: HeaderTest) -> list[Table]:
    from streamer.formats.readers.office.containers import open_office_file  # slow to import

    with open_office_file(content, [content]) as parsed:
        if isinstance(parsed, Document):
            return _list_document_tables(parsed, source, is_header)
        tables = []
        for sheet in parsed:
            sheet_source = source | {"sheet": sheet.name}
            if rows := _skip_to_header(sheet.read_rows(), is_header):
                tables.append(Table(sheet_source, rows))
            else:
                report_skipped(source, f"the sheet {sheet.name} (it is hidden, or has no header)")
            for description in sheet.skipped:
                report_skipped(sheet_source, description)
        return tables


def _read_text_tables(content: bytes, suffix: str, source: Source, is_header: HeaderTest) -> list[Table]:
    signatures.validate_signature(content)
    content = read_all_blocks(transcode_to_utf8([content], None))
    if signatures.is_html(content, suffix):
        return _list_document_tables(parse_html(decode_text(content)), source, is_header)
    signatures.validate_text(content, suffix)
    batches = list(split_lines([content]))

    def count_header_cells(separator: str) -> int:
        rows = islice(filter(None, parse_rows(batches, separator)), HEADER_SEARCH_ROWS)
        return next((len(row.cells) for row in rows if is_header(row.cells)), 0)

    rows = _skip_to_header(
        filter(None, parse_rows(batches, max(SEPARATORS, key=count_header_cells))), is_header
    )
    return [Table(source, rows)] if rows else []


def _list_document_tables(document: Document, source: Source, is_header: HeaderTest) -> list[Table]:
    blocks = [block for block in document.blocks if not isinstance(block, str)]
    return [
        Table(source | {"table": number}, rows)
        for number, block in enumerate(blocks, 1)
        if (rows := _skip_to_header(align_rows(block), is_header))
    ]


def _skip_to_header(rows: Iterable[TableRow], is_header: HeaderTest) -> list[TableRow]:
    return list(dropwhile(lambda row: not is_header(row.cells), rows))
