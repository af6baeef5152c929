"""Recognizes a table that is one text, such as a printed form, and converts its rows to lines."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from streamer.formats.readers.columns import ColumnMapper
from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.headers import has_only_names
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.layout.units import Units, append_unit, find_units, is_number
from streamer.formats.readers.layout.wording import is_date, is_field_name, is_name, is_prose, is_unit
from streamer.formats.readers.rows import build_error
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source


class Line(NamedTuple):
    number: int
    text: str


def has_text_field(rows: Sequence[TableRow], columns: ColumnMapper) -> bool:
    """Whether a table without a header has a label such as 事故概况, as a form does."""
    if not any(len(row.filled_cells) > 1 for row in rows):
        return False
    return any(
        not any(cell and not cell.isdigit() for cell in row.cells[:index])
        or any(map(is_prose, row.cells[index + 1 :]))
        for row in (rows if len(rows[0].filled_cells) > 1 else rows[1:])  # without a title such as 调度命令
        for index in columns.find_text_columns(row.cells)
    )


def has_dated_rows(rows: Sequence[TableRow]) -> bool:
    """Whether several rows have their own date and prose, as in a ledger with no header."""
    return sum(any(map(is_date, row.cells)) and any(map(is_prose, row.cells)) for row in rows) > 1


def is_transposed_ledger(rows: Sequence[TableRow], context: FileContext) -> bool:
    """Whether the field names are in the first column and each other column is a text."""
    labelled = [cells for row in rows if len(cells := row.filled_cells) > 2 and is_field_name(cells[0])]
    return (
        context.input_format != "whole"
        and len(labelled) > 1
        and any(
            context.columns.find_text_columns(cells[:1]) and all(map(is_prose, cells[1:]))
            for cells in labelled
        )
    )


def build_transposed_error(source: Source) -> InputMessage:
    detail = "a table has one text in each column; transpose it, or give --input-format whole"
    return build_error("unread_content", detail, source | {"line": 1})


def format_rows(rows: Iterable[TableRow], context: FileContext, titles: Iterable[str] = ()) -> Iterator[Line]:
    """A row becomes `a|b|`. With `appends_other_cells`, a form's fields become `label：value` lines."""
    is_under_header, units = False, find_units(titles)
    for row, next_row in pairwise(chain(rows, [TableRow(0, [])])):
        cells = row.filled_cells
        units = {**units, **find_units(cell for cell in cells if len(cell) <= 40 and not is_field_name(cell))}
        if _is_header(row, next_row):
            is_under_header = True
        elif row.follows_gap or any(map(is_field_name, cells[:2])):
            is_under_header = False
        fields = (
            _format_fields(row, units) if context.spec.appends_other_cells and not is_under_header else []
        )
        for text in fields or ["|".join(map(_unwrap_label, _fill_merged_dates(row))) + "|"]:
            yield Line(row.line_number, text)


def _is_header(row: TableRow, next_row: TableRow) -> bool:
    cells, next_cells = row.filled_cells, next_row.filled_cells
    if len(cells) < 2 or not has_only_names(row):
        return False
    return all(map(is_field_name, cells[1:3])) or (
        len(next_cells) == len(cells) and not is_name(next_cells[0])
    )


def _join_unit_cells(cells: list[str]) -> list[str]:
    """A form can print a number's unit in the next cell."""
    joined: list[str] = []
    for cell in cells:
        if joined and is_unit(cell) and is_number(joined[-1]):
            joined[-1] += cell.strip("()（）")
        else:
            joined.append(cell)
    return joined


def _format_fields(row: TableRow, units: Units) -> list[str]:
    """No lines unless the cells are labels and values in turn, possibly after a number or a group name."""
    cells = _join_unit_cells(row.filled_cells)
    prefix, pairs = (cells[0], cells[1:]) if len(cells) % 2 else ("", cells)
    labels, values = pairs[::2], pairs[1::2]
    if not pairs or not all(map(is_name, labels)) or any(map(is_field_name, values)):
        return []
    if prefix and not (is_field_name(prefix) or (prefix.isdigit() and is_field_name(labels[0]))):
        return []
    # A name before an empty cell is a field with no value, not the group of the next field.
    index = row.cells.index(prefix) if prefix in row.cells else 0
    is_group = is_field_name(prefix) and bool(row.get_cell(index + row.spans.get(index, 1)))
    group = f"{_unwrap_label(prefix)} " if is_group else ""
    lines = [
        f"{group}{''.join(label.split()).rstrip(':：')}：{append_unit(value, group + label, units)}"
        for label, value in zip(labels, values, strict=True)
    ]
    return [f"{prefix}|", *lines] if prefix and not is_group else lines


def _unwrap_label(cell: str) -> str:
    """A narrow cell has one character in each line."""
    return cell.replace("\n", "") if "\n" in cell and is_field_name(cell) else cell


def _fill_merged_dates(row: TableRow) -> list[str]:
    """Other merged cells stay empty, because a repeated count would be added up."""
    dates = {index: text for index, text in row.inherited.items() if is_date(text)}
    width = max(len(row.cells), max(dates, default=0) + 1)
    return [dates.get(index) or row.get_cell(index) for index in range(width)]
