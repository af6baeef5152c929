"""Streams an xlsx table to disk. Strings are stored as text, never as formulas or numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from streamer.formats.readers.office.xlsx import MAX_SHEET_ROWS
from streamer.formats.writers.table import CellValue

_COLUMN_WIDTHS = {"text": 80, "review": 50, "facts": 50, "rule": 40, "trains": 20, "dates": 36, "label": 24}
# Characters that are illegal in XML, and an underscore that Excel would parse as an escape sequence.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@contextmanager
def open_xlsx_table(output: IO[bytes], columns: list[str]) -> Iterator[Callable[[list[CellValue]], object]]:
    workbook = Workbook(write_only=True)
    sheet, row_count = _create_sheet(workbook, columns), 1

    def add_row(row: list[CellValue]) -> None:
        nonlocal sheet, row_count
        if row_count == MAX_SHEET_ROWS:
            sheet, row_count = _create_sheet(workbook, columns), 1
        sheet.append([_create_text_cell(sheet, cell) if isinstance(cell, str) else cell for cell in row])
        row_count += 1

    try:
        yield add_row
    finally:
        for each in workbook.worksheets:
            each.close()
        # `workbook.save` would leave its archive and its sheets open after a failed write.
        with ZipFile(output, "w", ZIP_DEFLATED) as archive:
            ExcelWriter(workbook, archive).write_data()


def _create_sheet(workbook: Any, columns: list[str]) -> Any:
    sheet = workbook.create_sheet("results")
    sheet.freeze_panes = "A2"
    for number, name in enumerate(columns, 1):
        sheet.column_dimensions[get_column_letter(number)].width = _COLUMN_WIDTHS.get(name, 15)
    sheet.append(columns)
    return sheet


def _create_text_cell(sheet: Any, text: str) -> Any:
    if not text:
        return None
    cell = WriteOnlyCell(sheet)
    # Setting `value` would turn =A1 into a formula, and truncate the escaped text at 32,767 characters.
    cell._value = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    cell.data_type = "s"
    cell.number_format = "@"  # the cell remains text after it is edited
    return cell
