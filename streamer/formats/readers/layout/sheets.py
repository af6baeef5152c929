"""Reads each sheet of a workbook, or a CSV file, as a ledger or as one text."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import chain, islice

from streamer.errors import SetupError
from streamer.formats.readers.context import FileContext, report_notice, report_skipped
from streamer.formats.readers.layout import forms, headers, texts
from streamer.formats.readers.layout.forms import Line
from streamer.formats.readers.layout.headers import HEADER_SEARCH_ROWS, TableHeader
from streamer.formats.readers.layout.headings import has_number
from streamer.formats.readers.layout.ledgers import read_ledger
from streamer.formats.readers.layout.table_rows import TableRow, limit_characters
from streamer.formats.readers.layout.wording import has_count, is_prose
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source
from streamer.schema.limits import MAX_TEXT_CHARACTERS

_INSTRUCTIONS_SHEET = re.compile("说明|须知|目录")
_MAX_FORM_CHARACTERS = 32 * MAX_TEXT_CHARACTERS  # a sheet can repeat a form, so it can exceed one text


@dataclass
class Sheet:
    name: str
    is_visible: bool
    iterate_rows: Callable[[], Iterator[TableRow]]  # the non-empty rows; each call starts again
    floating_texts: list[str] = field(default_factory=list)  # text boxes, and markers for pictures
    skipped: dict[str, None] = field(default_factory=dict)  # descriptions; complete after the last row
    is_1904: bool = False  # the workbook's date system

    def read_rows(self) -> Iterator[TableRow]:
        return limit_characters(self.iterate_rows())


class Evidence(IntEnum):
    """How certain it is that a sheet holds input. Only the sheets at the highest level are read."""

    NONE = 0
    WEAK = 1  # one column, or fields that a cover sheet also has
    STRONG = 2


@dataclass(frozen=True)
class SheetLayout:
    evidence: Evidence
    header: TableHeader | None = None  # None: the sheet is one text


def detect_layout(rows: Sequence[TableRow], context: FileContext) -> SheetLayout:
    """`rows` are the first non-empty rows."""
    columns = context.columns
    if context.input_format == "whole":
        return SheetLayout(Evidence.STRONG)
    lines = [line.text for line in forms.format_rows([row for row in rows if row.cells], context)]
    if header := headers.find_header(rows, context):
        first_line = header.rows[0].line_number if header.rows else 0
        above = ["|".join(row.cells) for row in rows if row.line_number < first_line]
        is_text = texts.is_part_of_text(header, above, context)
        return SheetLayout(Evidence.STRONG, None if is_text and context.input_format != "lines" else header)
    if forms.has_text_field(rows, columns):
        return SheetLayout(Evidence.STRONG)
    if columns.text_column:
        return SheetLayout(Evidence.NONE)
    if has_number(lines, context):
        return SheetLayout(Evidence.STRONG)
    if _find_unknown_ledger(rows, context) or forms.has_dated_rows(rows):
        return SheetLayout(Evidence.NONE)
    if texts.is_one_text(lines, context) and context.input_format != "lines":
        return SheetLayout(Evidence.STRONG if any(map(is_prose, lines)) else Evidence.WEAK)
    if (index := headers.find_only_column(rows, columns)) is not None:
        return SheetLayout(Evidence.WEAK, headers.build_unnamed_header(index, context))
    return SheetLayout(Evidence.NONE)


def _find_unknown_ledger(rows: Sequence[TableRow], context: FileContext) -> TableHeader | None:
    index = headers.find_unknown_header(rows)
    return None if index is None else headers.build_header(rows[index : index + 1], context)


def read_sheets(sheets: Sequence[Sheet], context: FileContext) -> Iterator[InputMessage | None]:
    context = replace(context, is_1904=any(sheet.is_1904 for sheet in sheets))
    visible = [sheet for sheet in sheets if sheet.is_visible]
    first_rows = [list(islice(sheet.read_rows(), HEADER_SEARCH_ROWS)) for sheet in visible]
    layouts = [
        detect_layout(rows, context) if rows else _get_empty_layout(sheet)
        for sheet, rows in zip(visible, first_rows, strict=True)
    ]
    best_evidence = max((layout.evidence for layout in layouts), default=Evidence.NONE)
    if best_evidence is Evidence.NONE and any(first_rows):
        raise headers.build_missing_column_error(next(filter(None, first_rows)), context.columns)
    for sheet in sheets:
        if not sheet.is_visible:
            report_skipped(context.source, f"the sheet {sheet.name} (it is hidden)")
    for sheet, rows, layout in zip(visible, first_rows, layouts, strict=True):
        source = context.source | {"sheet": sheet.name}
        if layout.evidence is best_evidence and (rows or sheet.floating_texts):
            yield from read_sheet(sheet.read_rows(), rows, layout, source, context, sheet.floating_texts)
        elif _may_hold_texts(sheet, rows, context):
            header = _find_unknown_ledger(rows, context) or TableHeader([], [], [])
            yield from read_ledger(sheet.read_rows(), header, source, context)
        elif rows or sheet.floating_texts:
            report_skipped(context.source, f"the sheet {sheet.name} (it has no text column)")
            continue
        for description in sheet.skipped:
            report_skipped(source, description)


def _may_hold_texts(sheet: Sheet, rows: Sequence[TableRow], context: FileContext) -> bool:
    """For a sheet with no text column, whether its rows deserve error rows rather than one notice."""
    if context.columns.text_column or _INSTRUCTIONS_SHEET.search(sheet.name):
        return False
    has_sentence = any(has_count(cell) and len(cell) > 10 for row in rows for cell in row.cells)
    return has_sentence or headers.find_unknown_header(rows) is not None


def _get_empty_layout(sheet: Sheet) -> SheetLayout:
    return SheetLayout(Evidence.WEAK if sheet.floating_texts else Evidence.NONE)


def read_sheet(
    rows: Iterable[TableRow | None],
    first_rows: Sequence[TableRow],
    layout: SheetLayout,
    source: Source,
    context: FileContext,
    floating_texts: Sequence[str] = (),
) -> Iterator[InputMessage | None]:
    if header := layout.header:
        if layout.evidence is Evidence.WEAK and len(first_rows) > 1:
            report_line_by_line(source, context)
        yield from read_ledger(rows, header, source, context)
        if floating_texts:
            report_skipped(source, "the text boxes and pictures")
    elif forms.is_transposed_ledger(first_rows, context):
        yield forms.build_transposed_error(source)
    else:
        lines = forms.format_rows(_validate_form_rows(rows), context)
        yield from texts.read_texts(chain(lines, (Line(0, text) for text in floating_texts)), source, context)


def report_line_by_line(source: Source, context: FileContext) -> None:
    if context.spec.title_pattern and context.input_format != "lines":
        report_notice(source, texts.LINE_BY_LINE_NOTICE)


def _validate_form_rows(rows: Iterable[TableRow | None]) -> Iterator[TableRow]:
    character_count = 0
    for row in filter(None, rows):
        if row.parse_error:
            raise SetupError(row.parse_error)
        character_count += sum(map(len, row.cells)) + len(row.cells)
        if character_count > _MAX_FORM_CHARACTERS:
            raise SetupError(f"a table with no header has over {_MAX_FORM_CHARACTERS:,} characters. Split it")
        yield row
