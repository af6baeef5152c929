"""Reads a word processor's document as one text, or as the rows of its ledgers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from streamer.formats.readers.context import FileContext, report_skipped
from streamer.formats.readers.layout import forms, headers, texts
from streamer.formats.readers.layout.blocks import Block, Document, Table, align_rows, format_blocks
from streamer.formats.readers.layout.forms import Line
from streamer.formats.readers.layout.headers import HEADER_SEARCH_ROWS, TableHeader
from streamer.formats.readers.layout.ledgers import read_ledger
from streamer.formats.readers.layout.table_rows import TableRow, limit_characters
from streamer.formats.readers.layout.wording import is_body
from streamer.formats.readers.rows import build_error
from streamer.formats.readers.unread import build_messages, has_marker, remove_markers
from streamer.pipeline.messages import InputMessage


class _Ledger(NamedTuple):
    number: int  # among the tables of the document
    rows: list[TableRow]
    header: TableHeader


def read_document(document: Document, context: FileContext) -> Iterator[InputMessage | None]:
    for description in document.skipped:
        report_skipped(context.source, description)
    ledgers, other_lines = ([], []) if context.input_format == "whole" else _find_ledgers(document, context)
    if ledgers and not all(texts.is_part_of_text(each.header, other_lines, context) for each in ledgers):
        for number, rows, header in ledgers:
            yield from read_ledger(rows, header, context.source | {"table": number}, context)
        yield from _reject_other_lines(other_lines, context)
        return
    tables = [list(align_rows(block)) for block in document.blocks if not isinstance(block, str)]
    if any(forms.is_transposed_ledger(rows, context) for rows in tables):
        yield forms.build_transposed_error(context.source)
        return
    needs_text_field = tables and context.columns.text_column and context.input_format != "whole"
    if needs_text_field and not any(forms.has_text_field(rows, context.columns) for rows in tables):
        raise headers.build_missing_column_error(tables[0], context.columns)
    lines = (Line(*each) for each in enumerate(_format_lines(document.blocks, context), 1))
    yield from texts.read_texts(lines, context.source, context)


def _format_lines(blocks: Sequence[Block], context: FileContext) -> Iterator[str]:
    titles: list[str] = []
    for block in blocks:
        if isinstance(block, str):
            titles.append(block)
            yield block
        else:
            yield from (line.text for line in forms.format_rows(align_rows(block), context, titles))
            titles = []


def _find_ledgers(document: Document, context: FileContext) -> tuple[list[_Ledger], list[str]]:
    """Returns the tables that have a text column, and the non-empty lines of everything else."""
    ledgers, lines = [], []
    table_count = title_start = 0
    for block in chain.from_iterable(_extract_nested_ledgers(each, context) for each in document.blocks):
        if isinstance(block, str):
            lines.append(block)
            continue
        table_count += 1
        rows = list(limit_characters(align_rows(block)))
        if header := _find_table_header(rows, context):
            header.apply_units(lines[title_start:])
            ledgers.append(_Ledger(table_count, rows, header))
            first_line = header.rows[0].line_number if header.rows else 0
            rows = [row for row in rows if row.line_number < first_line]
        lines += ["|".join(row.cells) for row in rows]
        title_start = len(lines)
    return ledgers, [line for line in lines if line.strip()]


def _find_table_header(rows: list[TableRow], context: FileContext) -> TableHeader | None:
    """Stricter than for a sheet, because most tables in a document are forms."""
    header = headers.find_header(rows[:HEADER_SEARCH_ROWS], context)
    if header is None or not header.rows:
        return header
    last_row = header.rows[-1]
    if last_row is rows[-1] or not headers.has_only_names(last_row):
        return None
    return header if len(header.names) > 1 or all(len(row.cells) == 1 for row in rows) else None


def _extract_nested_ledgers(block: Block, context: FileContext) -> list[Block]:
    """Returns `block` without the ledgers in its cells, followed by those ledgers."""
    if isinstance(block, str) or context.columns.text_index is not None:
        return [block]
    extracted: list[Block] = []
    remainder: Table = []
    for cells in block:
        remainder.append([])
        for cell in cells:
            parts = [part for each in cell.blocks for part in _extract_nested_ledgers(each, context)]
            kept: list[Block] = []
            for part in parts:
                (extracted if _is_separate_ledger(part, cell.blocks, context) else kept).append(part)
            remainder[-1].append(replace(cell, blocks=kept))
    return [remainder, *extracted]


def _is_separate_ledger(block: Block, cell_blocks: Sequence[Block], context: FileContext) -> bool:
    if isinstance(block, str) or not (header := _find_table_header(list(align_rows(block)), context)):
        return False
    paragraphs = format_blocks([each for each in cell_blocks[:HEADER_SEARCH_ROWS] if isinstance(each, str)])
    return not texts.is_part_of_text(header, paragraphs.split("\n"), context)


def _reject_other_lines(lines: Sequence[str], context: FileContext) -> Iterator[InputMessage]:
    if not lines:
        return
    if any(map(is_body, lines)) and not context.columns.text_column and context.spec.title_pattern:
        detail = (
            "the document has text outside its tables of texts. If the document is one text, give "
            "--input-format whole. To read only the tables, give --text-column"
        )
        yield build_error("unread_content", detail, context.source | {"line": 1})
    elif any(remove_markers(line).strip(" |") for line in lines):
        report_skipped(context.source, "the text outside the tables that have a text column")
    if markers := "".join(filter(has_marker, "".join(lines))):
        yield from build_messages({"text": markers}, context.source | {"line": 1})
