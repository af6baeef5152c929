"""Parses Excel 97-2003 files, which WPS also writes with the extension .et."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from struct import iter_unpack, unpack_from

import xlrd
from xlrd.sheet import Sheet as StoredSheet

from streamer.errors import SetupError
from streamer.formats.readers.cell_formats import BUILT_IN_FORMATS, format_number, hides_values
from streamer.formats.readers.layout.sheets import Sheet
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.grids import CellRange, StoredRow, build_rows
from streamer.formats.readers.unread import Unread

MAX_CELLS = 32_000_000
_CELLS_PER_ROW = 16  # the memory that a row takes in addition to its cells
# The records that xlrd does not report.
_BEGIN, _END, _OBJECT, _TEXT_OBJECT, _CONTINUE = 0x809, 0x0A, 0x5D, 0x1B6, 0x3C
_HEADER, _FOOTER, _PASSWORD, _SHEET, _FORMULA = 0x14, 0x15, 0x2F, 0x85, 0x06
_COMMENT_OBJECT = 0x19
_MARKER_BY_OBJECT_TYPE = {0x05: Unread.PICTURE, 0x08: Unread.PICTURE, 0x0B: Unread.FIELD, 0x0C: Unread.FIELD}
_FIRST_UNICODE_VERSION = 80
_SHARED_FORMULA_TOKEN, _CONCATENATION_TOKEN, _STRING_TOKEN = b"\x01", b"\x08", b"\x17"
_EMPTY_STRING_RESULT = b"\x03\0\0\0\0\0\xff\xff"


def parse_xls(stream: bytes) -> list[Sheet]:
    """`stream` is the container's Workbook stream."""
    offsets = []
    for code, record in _iterate_records(stream, 0):
        if code == _PASSWORD:
            raise SetupError("it has a password or a protected structure. Save a copy without protection")
        if code == _SHEET and record[5] == 0:  # a worksheet, not a chart
            offsets.append(unpack_from("<I", record)[0])
    if len(set(offsets)) < len(offsets):
        raise ValueError("two sheets share their data")
    book = xlrd.open_workbook(
        file_contents=stream, formatting_info=True, ragged_rows=True, on_demand=True, logfile=io.StringIO()
    )
    if book.biff_version < _FIRST_UNICODE_VERSION:
        raise SetupError("it is from Excel 95 or earlier. Save it as .xlsx")
    sheets = []
    cell_count = 0
    for index, offset in enumerate(offsets):
        stored = book.sheet_by_index(index)
        # xlrd allocates the empty rows and cells too.
        cell_count += sum(stored.row_len(row_index) + _CELLS_PER_ROW for row_index in range(stored.nrows))
        if cell_count > MAX_CELLS:
            raise SetupError(f"its sheets span over {MAX_CELLS:,} cells. Save it as .xlsx")
        skipped: dict[str, None] = {}
        floating_texts = list(_read_objects(book, _iterate_records(stream, offset), skipped))
        uncached = set(_find_uncached_formulas(_iterate_records(stream, offset)))
        rows = partial(_build_sheet_rows, stored, uncached, skipped)
        sheets.append(
            Sheet(stored.name, not stored.visibility, rows, floating_texts, skipped, bool(book.datemode))
        )
    return sheets


def _build_sheet_rows(
    sheet: StoredSheet, uncached: set[tuple[int, int]], skipped: dict[str, None]
) -> Iterator[TableRow]:
    merges = [
        CellRange(range(top + 1, bottom + 1), range(left, right))
        for top, bottom, left, right in sheet.merged_cells
    ]
    hidden_columns = {index for index, column in sheet.colinfo_map.items() if column.hidden}
    rows = (
        StoredRow(
            row_index + 1,
            {
                index: text
                for index, kind in enumerate(sheet.row_types(row_index))
                if kind not in (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
                and (text := _read_cell(sheet, row_index, index, (row_index, index) in uncached, skipped))
            },
            row_index in sheet.rowinfo_map and bool(sheet.rowinfo_map[row_index].hidden),
        )
        for row_index in range(sheet.nrows)
    )
    return build_rows(rows, merges, hidden_columns, skipped)


def _read_cell(
    sheet: StoredSheet, row_index: int, column_index: int, is_uncached: bool, skipped: dict[str, None]
) -> str:
    book, cell = sheet.book, sheet.cell(row_index, column_index)
    style = book.xf_list[cell.xf_index]
    stored_format = book.format_map.get(style.format_key)
    number_format = BUILT_IN_FORMATS.get(style.format_key) or getattr(stored_format, "format_str", None) or ""
    match cell.ctype:
        case _ if is_uncached:
            text = Unread.FORMULA.value
        case xlrd.XL_CELL_TEXT:
            text = cell.value
        case xlrd.XL_CELL_ERROR:
            text = Unread.ERROR_VALUE
        case xlrd.XL_CELL_BOOLEAN:
            text = str(bool(cell.value)).upper()
        case _:
            text = format_number(cell.value, number_format, is_1904=bool(book.datemode))
    if hides_values(number_format):
        skipped[omissions.STRUCK_OR_HIDDEN] = None
        return ""
    runs = [(0, style.font_index), *sheet.rich_text_runlist_map.get((row_index, column_index), ())]
    return _remove_struck_runs(text.encode("utf-16-le", "surrogatepass"), runs, book, skipped)


def _remove_struck_runs(
    units: bytes, runs: list[tuple[int, int]], book: xlrd.Book, skipped: dict[str, None]
) -> str:
    """`units` are UTF-16. A run is the index of its first code unit and the index of its font."""
    live_units = b"".join(
        units[2 * start : 2 * end]
        for (start, font_index), (end, _) in pairwise([*runs, (len(units), 0)])
        if not book.font_list[font_index].struck_out
    )
    if live_units != units:
        skipped[omissions.STRUCK_OR_HIDDEN] = None
    return live_units.decode("utf-16-le", "surrogatepass")


def _iterate_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yields the code and data of each record of the substream at `offset`, without embedded charts."""
    depth = 0
    while True:
        code, size = unpack_from("<2H", stream, offset)
        depth += (code == _BEGIN) - (code == _END)
        if depth <= 0:
            return
        if depth == 1:
            yield code, stream[offset + 4 : offset + 4 + size]
        offset += 4 + size


def _find_uncached_formulas(records: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, int]]:
    """Yields the row and column of each formula whose result is a placeholder.

    The format requires a result, so a program that cannot calculate one stores 0 or an empty string.
    """
    for code, record in records:
        if code != _FORMULA:
            continue
        result, tokens = record[6:14], record[22:]
        builds_text = tokens.startswith(_STRING_TOKEN) or tokens.endswith(_CONCATENATION_TOKEN)
        may_be_empty = _STRING_TOKEN + b"\0" in tokens or tokens.startswith(_SHARED_FORMULA_TOKEN)
        if (builds_text and not any(result)) or (result == _EMPTY_STRING_RESULT and not may_be_empty):
            yield unpack_from("<2H", record)


def _read_objects(
    book: xlrd.Book, records: Iterator[tuple[int, bytes]], skipped: dict[str, None]
) -> Iterator[str]:
    """Yields the text of each text box, and a marker for each picture or control."""
    object_type = 0
    for code, record in records:
        if code in (_HEADER, _FOOTER) and len(record) > 3:
            skipped[omissions.PAGE_HEADERS] = None
        elif code == _OBJECT:
            (object_type,) = unpack_from("<H", record, 4)
            if object_type == _COMMENT_OBJECT:
                skipped[omissions.COMMENTS] = None
            elif object_type in _MARKER_BY_OBJECT_TYPE:
                yield _MARKER_BY_OBJECT_TYPE[object_type]
        elif code == _TEXT_OBJECT and object_type != _COMMENT_OBJECT:
            length, runs_size = unpack_from("<2H", record, 10)
            units = runs = b""
            while len(units) < 2 * length:  # the text and then its runs are in the next records
                _, part = next(records)
                units += part[1:] if part[0] & 1 else part[1:].decode("latin-1").encode("utf-16-le")
            while units and len(runs) < runs_size:
                runs += next(records)[1]
            if units:  # the last run only marks the end
                yield _remove_struck_runs(
                    units, list(iter_unpack("<2H4x", runs))[:-1] or [(0, 0)], book, skipped
                )
