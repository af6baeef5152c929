"""Finds the header of a ledger, which is a table with one text in each row."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, repeat

from streamer.errors import SetupError
from streamer.formats.readers.columns import ColumnMapper, format_names
from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.headings import has_number, has_title
from streamer.formats.readers.layout.row_fields import ColumnName, RowMapper
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.layout.units import find_units
from streamer.formats.readers.layout.wording import (
    has_sentence_end,
    is_field_name,
    is_name,
    is_prose,
    is_unit,
)

HEADER_SEARCH_ROWS = 50  # counting non-empty rows only
_MAX_HEADER_ROWS = 4
_MAX_ADJACENT_TABLES = 32


@dataclass(frozen=True)
class TableHeader:
    rows: Sequence[TableRow]  # empty if the table has no header
    names: Sequence[str]  # of each column
    mappers: Sequence[RowMapper]  # one for each table that stands side by side; none without a text column

    def apply_units(self, titles: Iterable[str]) -> None:
        """Titles with no unit change nothing, because a printed table can repeat them on each page."""
        units = find_units(titles)
        for mapper in self.mappers:
            mapper.units = {**mapper.units, **units}


def find_header(rows: Sequence[TableRow], context: FileContext) -> TableHeader | None:
    """`rows` are the first non-empty rows. Raises SetupError if the text column is ambiguous."""
    if (text_index := context.columns.text_index) is not None:
        return build_unnamed_header(text_index, context)
    row = find_header_row(rows, context.columns)
    if row is None or _is_title(row, rows, context) or _lists_fields(row, rows, context):
        return None
    if _is_vertical_form(rows[rows.index(row) :], context):
        return None
    index = find_unknown_header(rows[: rows.index(row)])
    header_rows = extend_header(rows, rows.index(row) if index is None else index, context.columns)
    return build_header(rows[header_rows], context)


def _is_title(row: TableRow, rows: Sequence[TableRow], context: FileContext) -> bool:
    """A lone 调度命令 can head a single column, but it is a title above wider rows or a serial number."""
    if len(row.filled_cells) > 1 or context.columns.text_column:
        return False
    if has_number(["|".join(each.cells) for each in rows], context) or find_unknown_header(rows) is not None:
        return True
    return has_title(row.filled_cells, context) and any(len(each.filled_cells) > 1 for each in rows)


def _lists_fields(row: TableRow, rows: Sequence[TableRow], context: FileContext) -> bool:
    """A form can have a header too, such as 项目 and 内容. Its field names are left of the text column."""
    index = context.columns.find_text_columns(row.cells)[0] - 1
    if index < 0 or not context.spec.title_pattern or context.columns.text_column:
        return False
    cells = [cell for each in rows[rows.index(row) + 1 :] if (cell := each.get_cell(index))]
    labels = {cell for cell in cells if is_field_name(cell)}
    return not is_field_name(row.cells[index]) and len(labels) >= max(2, len(cells) / 2)


def _is_vertical_form(rows: Sequence[TableRow], context: FileContext) -> bool:
    """Whether one column has different field names, each with its value below it."""
    if not context.spec.title_pattern or context.columns.text_column or context.input_format == "lines":
        return False
    if any(len(row.filled_cells) != 1 for row in rows):
        return False
    cells = [row.filled_cells[0] for row in rows]
    return len(cells) >= 4 and len({*cells[::2]}) > 1 and all(map(is_field_name, cells[::2]))


def find_header_row(rows: Sequence[TableRow], columns: ColumnMapper) -> TableRow | None:
    """The first row of several names that has a text column, or else the row with the most known names."""
    candidates = []
    widest_count = 0
    for index, row in enumerate(rows):
        filled_count = len(row.filled_cells)
        if columns.find_text_columns(row.cells) and not any(map(has_sentence_end, row.cells)):
            # Below an equally full row, one known name is likely a value, such as 隐患 in a type column.
            is_value = widest_count >= max(filled_count, 3) and not (
                columns.text_column or columns.find_optional_fields(row.cells) or _has_only_field_names(row)
            )
            if not is_value and not _is_form_row(rows, index, columns):
                if filled_count > 1 and has_only_names(row):
                    return row
                candidates.append(row)
        widest_count = max(widest_count, filled_count)
    return max(candidates, key=lambda row: score_header(row, columns), default=None)


def find_unknown_header(rows: Sequence[TableRow]) -> int | None:
    """The index of a header that has no known text column, but has prose below it."""
    for index, (row, next_row) in enumerate(pairwise(rows)):
        field_count = sum(map(is_field_name, row.cells))
        has_text_below = len(next_row.filled_cells) > 1 and may_be_text(next_row.cells, row.cells)
        if (
            field_count >= 2
            and has_only_names(row)
            and has_text_below
            and not is_field_name(next_row.cells[0])
        ):
            return index
    return None


def may_be_text(cells: Sequence[str], names: Sequence[str], min_length: int = 6) -> bool:
    """Whether a row has prose, or a phrase in a column whose name is not that of a field."""
    return any(map(is_prose, cells)) or any(
        len(cell) >= min_length and not cell.isascii() and not is_field_name(name)
        for cell, name in zip(cells, chain(names, repeat("")), strict=False)
    )


def score_header(row: TableRow, columns: ColumnMapper) -> tuple[int, int]:
    return len(columns.find_optional_fields(row.cells)), len(row.filled_cells)


def has_only_names(row: TableRow) -> bool:
    return all(map(is_name, row.cells))


def _has_only_field_names(row: TableRow) -> bool:
    return len(row.filled_cells) > 1 and all(map(is_field_name, row.filled_cells))


def _is_form_row(rows: Sequence[TableRow], index: int, columns: ColumnMapper) -> bool:
    """In a form, the field names run down a column and each value is to the right of its name."""
    row = rows[index]
    text_index = columns.find_text_columns(row.cells)[0]
    value = next(filter(None, row.cells[text_index + 1 :]), "")
    column = [cell for other in rows if other is not row and (cell := other.get_cell(text_index))]
    names_down = sum(map(is_field_name, column))
    if not value:
        # A lone name is a form's label if its value is below it, among other fields.
        labelled_rows = [each for each in rows if len(each.filled_cells) > 1 and is_field_name(each.cells[0])]
        return len(row.filled_cells) == 1 and len(labelled_rows) > 1
    if is_field_name(value):
        return False
    if not is_name(value) and not value.isascii():
        return is_prose(value) or all(map(is_name, column))
    names_across = sum(map(is_field_name, row.cells)) - is_field_name(row.cells[text_index])
    return names_down > names_across and 2 * names_down >= len(column)


def starts_new_table(row: TableRow, header: TableHeader, columns: ColumnMapper) -> bool:
    """Whether `row`, below `header`, is another header and not data."""
    if any(row.cells == each.cells for each in header.rows):  # printed tables repeat it on each page
        return True
    if len(row.filled_cells) < 2 or not has_only_names(row):
        return False
    # Short values can look like names too, such as 隐患 in a type column, so several cells must agree.
    name_count = sum(is_field_name(cell) or columns.is_known(cell) for cell in row.filled_cells)
    if name_count == len(row.filled_cells) and row.follows_gap:
        return True
    has_text_name = bool(columns.find_text_columns(row.cells))
    has_other_name = bool(columns.find_optional_fields(row.cells)) or not {*row.filled_cells}.isdisjoint(
        header.names
    )
    if has_other_name:
        return name_count >= 2 or has_text_name or row.follows_gap
    if has_text_name and name_count == len(row.filled_cells) > 2:
        return True
    return has_text_name and all(
        not (cell := row.get_cell(mapper.text_index))
        or columns.is_text_name(cell)
        or (row.follows_gap and is_field_name(cell))
        for mapper in header.mappers
    )


def extend_header(rows: Sequence[TableRow], index: int, columns: ColumnMapper) -> slice:
    """The rows that form one header with `rows[index]`: group names above it, or their members below it."""
    start, stop = index, index + 1
    while (
        start and stop - start < _MAX_HEADER_ROWS and _is_header_pair(rows[start - 1], rows[start], columns)
    ):
        start -= 1
    while (
        stop < len(rows)
        and stop - start < _MAX_HEADER_ROWS
        and _is_header_pair(rows[stop - 1], rows[stop], columns)
    ):
        stop += 1
    return slice(start, stop)


def _is_header_pair(upper: TableRow, lower: TableRow, columns: ColumnMapper) -> bool:
    if lower.follows_gap or not (lower.cells and has_only_names(upper) and has_only_names(lower)):
        return False
    if any(":" in cell or "：" in cell for cell in upper.cells):  # such as 填报单位：某局
        return False
    if lower.inherited or all(map(is_unit, lower.filled_cells)):
        return True
    if len(upper.filled_cells) < 2:  # a title, unless it is indented to stand over its group
        is_indented = bool(upper.cells) and not upper.cells[0] and is_field_name(upper.cells[-1])
        return is_indented and not columns.find_text_columns(upper.cells)
    if not columns.find_text_columns(lower.cells) and any(
        lower.get_cell(index) for index in columns.find_text_columns(upper.cells)
    ):
        return False
    # Without merge ranges, as in CSV, a merged cell shows as a gap or as a repeated name.
    pairs = [(upper.get_cell(index), lower.get_cell(index)) for index in range(len(lower.cells))]
    has_group = any(below and not above for above, below in pairs) or len({*upper.filled_cells}) < len(
        upper.filled_cells
    )
    is_partial = any(lower.get_cell(index) in ("", cell) for index, cell in enumerate(upper.cells) if cell)
    return has_group and (is_partial or not (upper.cells[0] or lower.cells[0]))


def build_header(rows: Sequence[TableRow], context: FileContext) -> TableHeader:
    column_names = _join_header_rows(rows)
    names = [name.select(context.columns) for name in column_names]
    text_indexes = context.columns.find_text_columns(names)
    starts = [0]
    for previous, current in pairwise(text_indexes):
        if (start := _find_table_start(names, starts[-1], previous, current)) is not None:
            starts.append(start)
    if len(starts) > _MAX_ADJACENT_TABLES:  # each one takes time in proportion to the width of the sheet
        raise SetupError(f"over {_MAX_ADJACENT_TABLES} tables stand side by side. Put one below the other")
    mappers = [
        RowMapper.from_names(column_names, range(start, stop), context)
        for start, stop in zip(starts, [*starts[1:], sys.maxsize], strict=True)
        if text_indexes
    ]
    return TableHeader(rows, names, mappers)


def _find_table_start(names: Sequence[str], start: int, previous: int, current: int) -> int | None:
    """The first column of a second table between two text columns: after a gap, or where names repeat."""
    first_name = next(names[index] for index in range(start, previous + 1) if names[index])
    between = range(previous + 1, current + 1)
    return next((index for index in between if names[index] == first_name or not names[index - 1]), None)


def _join_header_rows(rows: Sequence[TableRow]) -> list[ColumnName]:
    width = max(len(row.cells) for row in rows)
    parts: list[list[str]] = [[] for _ in range(width)]
    for level, row in enumerate(rows):
        group, group_stop = "", 0
        for index in range(width):
            if cell := row.get_cell(index):
                group, group_stop = cell, index + row.spans.get(index, 1 if row.spans else width)
            elif index >= group_stop or not any(lower.get_cell(index) for lower in rows[level + 1 :]):
                group = ""
            if group and group not in parts[index]:
                parts[index].append(group)
    return [ColumnName(tuple(each)) for each in parts]


def build_unnamed_header(text_index: int, context: FileContext) -> TableHeader:
    return TableHeader([], [], [RowMapper([], {"text": text_index}, context)])


def find_only_column(rows: Sequence[TableRow], columns: ColumnMapper) -> int | None:
    """The index of the only column that has cells, unless the user named a text column."""
    indexes = {index for row in rows for index, cell in enumerate(row.cells) if cell}
    return min(indexes, default=0) if len(indexes) <= 1 and not columns.text_column else None


def build_missing_column_error(rows: Sequence[TableRow], columns: ColumnMapper) -> SetupError:
    widest = max((row.cells for row in rows), key=len, default=[])
    problem = f"no column is named {columns.text_column!r}" if columns.text_column else "no column is `text`"
    return SetupError(
        f"{problem}, among {format_names(widest)}. Name the column that holds the text with --text-column, "
        "or give its number if the table has no header. If the table is one text, give --input-format whole"
    )
