"""Converts the rows of a ledger to messages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from streamer.formats.readers.context import FileContext, report_skipped
from streamer.formats.readers.layout.headers import TableHeader, may_be_text
from streamer.formats.readers.layout.ledger_rows import assign_headers
from streamer.formats.readers.layout.row_fields import RowMapper
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.layout.wording import is_footer, is_prose
from streamer.formats.readers.rows import build_error
from streamer.formats.readers.unread import build_messages, has_marker
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source

_TOTAL = re.compile(r"(?:[合总小累共]\s*计|total)[:：]?", re.IGNORECASE)


@dataclass(slots=True)
class _Entry:
    """A text that can still grow, because its cell may be merged with the next row's."""

    fields: dict[str, Any]
    other_lines: list[str]
    source: Source
    last_text: str  # the text cell of its last row

    def build(self) -> Iterator[InputMessage]:
        if self.other_lines and "text" in self.fields:
            self.fields["text"] = "\n".join([self.fields["text"], *self.other_lines])
        return build_messages(self.fields, self.source)


def read_ledger(
    rows: Iterable[TableRow | None], header: TableHeader, source: Source, context: FileContext
) -> Iterator[InputMessage | None]:
    """`rows` are all non-empty rows, including the header. None flushes the rows so far, and is passed on."""
    table = _TableReader(header, source, context)
    for item in assign_headers(rows, header, source, context):
        if isinstance(item, TableRow):
            yield from table.read_row(item)
            continue
        yield from table.flush()
        if item is None:
            yield None
        else:
            table.report_skipped_columns()
            table = _TableReader(item, source, context)
    yield from table.flush()
    table.report_skipped_columns()


class _TableReader:
    def __init__(self, header: TableHeader, source: Source, context: FileContext) -> None:
        self._header, self._source = header, source
        self._appends_cells = context.spec.appends_other_cells
        self._entries: dict[int, _Entry] = {}  # by the index of the mapper

    def read_row(self, row: TableRow) -> Iterator[InputMessage]:
        source: Source = {**self._source, "line": row.line_number}
        for number, mapper in enumerate(self._header.mappers):
            entry = self._entries.get(number)
            if entry and not ("text" in entry.fields and self._continues_entry(entry, row, mapper)):
                yield from self._entries.pop(number).build()
        if row.parse_error:
            yield build_error("broken_row", row.parse_error, source)
        elif not self._header.mappers:
            yield from self._reject_row(row, source)
        else:
            for number, mapper in enumerate(self._header.mappers):
                # Tables that stand side by side share their line numbers.
                yield from self._read_cells(
                    row, number, mapper, source | {"item": number + 1} if number else source
                )

    def _continues_entry(self, entry: _Entry, row: TableRow, mapper: RowMapper) -> bool:
        # A numbered row's sentence can be typed over several rows, with no merged cells.
        is_unfinished = "row_number" in entry.fields and entry.last_text.endswith(("，", ",", "、"))
        if is_unfinished and row.filled_cells == [row.get_cell(mapper.text_index)] and not row.follows_gap:
            return True
        is_same_number = mapper.field_indexes.get("row_number") in row.inherited
        return mapper.text_index in row.inherited or (is_same_number and self._appends_cells)

    def _reject_row(self, row: TableRow, source: Source) -> Iterator[InputMessage]:
        if may_be_text(row.cells, self._header.names, min_length=1) or any(map(has_marker, row.cells)):
            detail = "its table has no known text column; name that column `text`"
            yield build_error("missing_text", detail, source)
        else:
            report_skipped(source, "a row of a table that has no text column")

    def _read_cells(
        self, row: TableRow, number: int, mapper: RowMapper, source: Source
    ) -> Iterator[InputMessage]:
        own_cells = mapper.select_cells(row)
        if not (first_cell := next(filter(None, own_cells), None)):
            return
        if _TOTAL.fullmatch(first_cell) and self._header.rows and not any(map(is_prose, own_cells)):
            report_skipped(source, "a row of totals")
            return
        if len(self._header.names) > 1 and not row.inherited and all(map(is_footer, filter(None, own_cells))):
            report_skipped(source, "a note or a signature")
            return
        if entry := self._entries.get(number):
            has_own_fields = any(row.get_cell(index) for index in mapper.mapped_indexes - {mapper.text_index})
            if self._appends_cells or not has_own_fields:
                entry.last_text = row.get_cell(mapper.text_index)
                entry.other_lines += filter(None, [entry.last_text])
                entry.other_lines += mapper.read_other_cells(own_cells)
                if has_own_fields:
                    report_skipped(source, "the ids and dates of a row that continues the text above it")
                return
            yield from self._entries.pop(number).build()
        cells = _fill_merged_cells(own_cells, row, mapper)
        self._entries[number] = _Entry(
            mapper.read_fields(cells), mapper.read_other_cells(cells), source, row.get_cell(mapper.text_index)
        )

    def flush(self) -> Iterator[InputMessage]:
        for entry in self._entries.values():
            yield from entry.build()
        self._entries.clear()

    def report_skipped_columns(self) -> None:
        names = [
            repr(mapper.labels[index][:20])
            if any(mapper.labels[index : index + 1])
            else f"number {index + 1}"
            for mapper in self._header.mappers
            for index in sorted(mapper.skipped_indexes)
        ]
        if names:
            report_skipped(self._source, f"the column{'s' * (len(names) > 1)} {', '.join(names)}")


def _fill_merged_cells(cells: list[str], row: TableRow, mapper: RowMapper) -> list[str]:
    if not row.inherited:
        return cells
    filled = cells + [""] * (max(row.inherited) + 1 - len(cells))
    for index, text in row.inherited.items():
        if index in mapper.indexes:
            filled[index] = text
    return filled
