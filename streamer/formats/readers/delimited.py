"""Reads CSV and TSV, detecting the separator from the header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from streamer.errors import SetupError
from streamer.formats.readers.columns import ColumnMapper
from streamer.formats.readers.context import FileContext, format_line_range
from streamer.formats.readers.layout.headers import (
    HEADER_SEARCH_ROWS,
    TableHeader,
    build_missing_column_error,
    find_header_row,
    score_header,
    starts_new_table,
)
from streamer.formats.readers.layout.sheets import Evidence, detect_layout, read_sheet
from streamer.formats.readers.layout.table_rows import TableRow, build_row
from streamer.formats.readers.lines import split_lines
from streamer.formats.readers.rows import batch_messages
from streamer.formats.readers.text import decode_text
from streamer.pipeline.messages import InputMessage
from streamer.schema.limits import MAX_MESSAGE_BYTES

SEPARATORS = ",\t;|，"
csv.field_size_limit(max(csv.field_size_limit(), MAX_MESSAGE_BYTES))


def read_delimited(
    blocks: Iterable[bytes], context: FileContext, default_separator: str
) -> Iterator[list[InputMessage]]:
    """`default_separator` is the one that the file extension implies."""
    batches = split_lines(blocks)
    first_lines: list[bytes] = []
    detected = None
    while (
        (context.is_seekable or not detected)
        and len(first_lines) < HEADER_SEARCH_ROWS
        and (lines := next(batches, None))
    ):
        first_lines += lines
        detected = detect_separator(first_lines, context.columns, default_separator)
    separator = detected[0] if detected else default_separator
    context = replace(context, is_comma_separated=separator in ",，")
    first_rows = _parse_first_rows(first_lines, separator)
    layout = detect_layout(first_rows, context)
    if layout.evidence is Evidence.NONE:
        raise build_missing_column_error(first_rows, context.columns)
    rows = parse_rows(chain([first_lines], batches), separator)
    if header := layout.header:
        rows = _check_cell_counts(
            rows, header, _get_expected_cell_count(header, first_rows), separator, context
        )
    return batch_messages(read_sheet(rows, first_rows, layout, context.source, context))


def detect_separator(
    lines: list[bytes], columns: ColumnMapper, default_separator: str = ","
) -> tuple[str, TableRow] | None:
    rows = {
        each: find_header_row(_parse_first_rows(lines, each), columns)
        for each in default_separator + SEPARATORS
    }
    detected = [(separator, row) for separator, row in rows.items() if row]
    return max(detected, key=lambda each: score_header(each[1], columns), default=None)


def _parse_first_rows(lines: list[bytes], separator: str) -> list[TableRow]:
    return list(
        islice((row for row in parse_rows([lines], separator) if row and row.cells), HEADER_SEARCH_ROWS)
    )


def parse_rows(batches: Iterable[list[bytes]], separator: str) -> Iterator[TableRow | None]:
    """Yields the non-empty rows, and None after the last available row, before blocking on more input."""
    available_line_count = 0

    def decode_lines() -> Iterator[str]:
        nonlocal available_line_count
        for batch in batches:
            available_line_count += len(batch)
            for line in batch:
                if len(line) > MAX_MESSAGE_BYTES:
                    raise SetupError(f"a table line exceeds the limit of {MAX_MESSAGE_BYTES >> 20} MiB")
                yield decode_text(line).removeprefix("\ufeff") + "\n"

    # Strict mode, because an unclosed quote would otherwise consume the following rows.
    reader = csv.reader(decode_lines(), delimiter=separator, strict=True, skipinitialspace=True)
    follows_gap = False
    while True:
        first_line_number = reader.line_num + 1
        try:
            row = build_row(first_line_number, next(reader), follows_gap=follows_gap)
            follows_gap = not row.cells
            if row.cells:
                yield row
        except StopIteration:
            return
        except csv.Error as error:
            line_range = format_line_range(first_line_number, reader.line_num)
            yield TableRow(
                first_line_number,
                [],
                f"{line_range} cannot be cut into cells ({error}); check the quotation marks",
            )
        if reader.line_num == available_line_count:
            yield None


def _get_expected_cell_count(header: TableHeader, rows: list[TableRow]) -> int:
    """The header's cell count, unless every row has more because of trailing separators."""
    if not header.rows:
        return Counter(row.cell_count for row in rows).most_common(1)[0][0] if rows else 1
    header_count = max(row.cell_count for row in header.rows)
    data_rows = [row for row in rows if row.line_number > header.rows[-1].line_number]
    padded_counts = [row.cell_count for row in data_rows if row.cell_count > header_count >= len(row.cells)]
    return min(padded_counts) if len(padded_counts) == len(data_rows) > 1 else header_count


def _check_cell_counts(
    rows: Iterable[TableRow | None],
    header: TableHeader,
    expected_count: int,
    separator: str,
    context: FileContext,
) -> Iterator[TableRow | None]:
    """Rejoins or rejects a row with an unquoted separator, which would otherwise truncate its text."""
    text_stop = header.mappers[0].text_index + 1 if header.mappers else 0
    last_header_line = header.rows[-1].line_number if header.rows else 0
    for row in rows:
        if row is None or row.line_number <= last_header_line:
            yield row
        elif (
            header.rows
            and row.cell_count != expected_count > 1
            and starts_new_table(row, header, context.columns)
        ):
            expected_count = row.cell_count
            yield row
        elif len(row.cells) <= text_stop or row.cell_count <= expected_count:
            yield row
        elif expected_count == 1:
            yield TableRow(row.line_number, [separator.join(row.cells)])
        else:
            detail = f"the row has {row.cell_count} cells, where {expected_count} are expected"
            yield TableRow(row.line_number, [], f"{detail}; put quotes round a text that holds {separator!r}")
