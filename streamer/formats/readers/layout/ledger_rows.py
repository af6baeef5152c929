"""Assigns each row of a sheet to its header. Tables can follow one another, each with a title."""

from collections.abc import Iterable, Iterator

from streamer.formats.readers.context import FileContext, format_line_range, report_notice, report_skipped
from streamer.formats.readers.layout.headers import (
    HEADER_SEARCH_ROWS,
    TableHeader,
    build_header,
    extend_header,
    has_only_names,
    starts_new_table,
)
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.layout.wording import is_body, is_unit
from streamer.schema.envelope import Source


def assign_headers(
    rows: Iterable[TableRow | None], header: TableHeader, source: Source, context: FileContext
) -> Iterator[TableRow | TableHeader | None]:
    """Yields the data rows, and each later header before its rows. None, for a pause in the input, passes."""
    if not header.rows:
        yield from rows
        return
    first_line, last_line = header.rows[0].line_number, header.rows[-1].line_number
    titles: list[TableRow] = []
    undecided: list[TableRow] = []  # they may be a title or a header, depending on the rows that follow
    for row in rows:
        if row and row.line_number <= last_line:
            if row.line_number < first_line:
                titles.append(row)
            elif row.line_number == first_line:
                _read_titles(titles, header, source)
        elif row and len(undecided) < HEADER_SEARCH_ROWS and _may_precede_data(row, header):
            undecided.append(row)
        else:
            for item in _split_at_headers([*undecided, row] if row else undecided, header, source, context):
                header = item if isinstance(item, TableHeader) else header
                yield item
            undecided = []
            if row is None:
                yield None
    yield from _split_at_headers(undecided, header, source, context)


def _may_precede_data(row: TableRow, header: TableHeader) -> bool:
    return not row.parse_error and (_is_title(row, header) or has_only_names(row))


def _is_title(row: TableRow, header: TableHeader) -> bool:
    cells = row.filled_cells
    if not 0 < len(cells) <= 3 or row.inherited or any(map(is_body, cells)):
        return False
    if any(map(is_unit, cells)) and all("：" in cell for cell in cells):
        return True
    if any(row.get_cell(mapper.text_index) for mapper in header.mappers):
        return len(cells) == 1 and len(header.names) > 1 and (row.follows_gap or bool(row.spans))
    return len(cells) == 1 or all("：" in cell for cell in cells)


def _split_at_headers(
    rows: list[TableRow], header: TableHeader, source: Source, context: FileContext
) -> Iterator[TableRow | TableHeader]:
    index = 0
    while index < len(rows):
        if not starts_new_table(rows[index], header, context.columns):
            index += 1
            continue
        header_rows = extend_header(rows, index, context.columns)
        title_start = header_rows.start
        while title_start and _is_title(rows[title_start - 1], header):
            title_start -= 1
        yield from rows[:title_start]
        known_cells = [row.cells for row in header.rows]
        if any(row.cells not in known_cells for row in rows[header_rows]):
            header = build_header(rows[header_rows], context)
            report_notice(source, f"line {header.rows[0].line_number} is read as the header of another table")
            yield header
        _read_titles(rows[title_start : header_rows.start], header, source)
        rows, index = rows[header_rows.stop :], 0
    yield from rows


def _read_titles(rows: list[TableRow], header: TableHeader, source: Source) -> None:
    if rows:
        header.apply_units(" ".join(row.filled_cells) for row in rows)
        lines = format_line_range(rows[0].line_number, rows[-1].line_number)
        report_skipped(source, f"{lines} (a title above the header)")
