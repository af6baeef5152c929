"""Parses xlsx files, one row at a time."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.utils import column_index_from_string, range_boundaries
from openpyxl.utils.escape import unescape

from streamer.errors import SetupError
from streamer.formats.readers.cell_formats import BUILT_IN_FORMATS, format_number, hides_values
from streamer.formats.readers.layout.sheets import Sheet
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.grids import MAX_COLUMNS, CellRange, StoredRow, build_rows
from streamer.formats.readers.office.packages import MAX_TREE_BYTES, Package, is_set, is_true, parse_xml
from streamer.formats.readers.unread import Unread

MAX_SHEET_ROWS = 1_048_576
_SHEET_DATA_START = re.compile(rb"<(?:\w{1,20}:)?sheetData\s{0,20}>")
_SHEET_DATA_END = re.compile(rb"</(?:\w{1,20}:)?sheetData\s{0,20}>")
_BLOCK_BYTES = 1 << 20


class _Style(NamedTuple):
    number_format: str = ""
    is_struck: bool = False


# A string with formatted runs has, for each, its text and whether it is struck. None: as its cell's font.
_String = str | list[tuple[str, bool | None]]


def parse_xlsx(package: Package, path: str, root: Element) -> list[Sheet]:
    """`root` is the main part, which is at `path`."""
    workbook = _Workbook(package, path, root)
    relationships = package.read_relationships(path)
    paths = [
        relationships[each.attrib["id"]].path.lower()
        for each in root.iterfind("sheets/sheet")
        if each.get("id")
    ]
    if len(set(paths)) < len(paths):
        raise ValueError("two sheets share their data")
    return [
        workbook.open_sheet(each.get("name", ""), relationships[each.attrib["id"]].path)
        if each.get("state", "visible") == "visible"
        else Sheet(each.get("name", ""), False, lambda: iter(()))
        for each in root.iterfind("sheets/sheet")
    ]


class _Workbook:
    def __init__(self, package: Package, path: str, root: Element) -> None:
        self._package = package
        self._is_1904 = any(is_true(each.get("date1904")) for each in root.iter("workbookPr"))
        # A program that cannot calculate may store 0 for each formula, and ask Excel to calculate on load.
        self._has_placeholders = any(is_true(each.get("fullCalcOnLoad")) for each in root.iter("calcPr"))
        styles = next(package.parse_parts(path, "styles"), Element("styleSheet"))
        self._styles = _read_styles(styles)
        self._struck_rule_ids = {
            str(index)
            for index, each in enumerate(styles.iterfind("dxfs/dxf"))
            if is_set(each.find("font/strike"))
        }
        self._strings: list[_String] = []
        for strings_path in package.find_parts(path, "sharedStrings"):
            with package.open_part(strings_path) as part:
                self._strings = [
                    _read_string(item, namespace) for item, namespace in _iterate_elements(part, "si")
                ]

    def open_sheet(self, name: str, path: str) -> Sheet:
        with self._package.open_part(path) as part:
            properties = parse_xml(_remove_sheet_data(part))
        skipped: dict[str, None] = {}
        if any(each.text for each in properties.iterfind("headerFooter/*")):
            skipped[omissions.PAGE_HEADERS] = None
        if self._package.find_parts(path, "comments"):
            skipped[omissions.COMMENTS] = None
        floating_texts = [
            text for each in self._package.parse_parts(path, "drawing") for text in _read_drawing(each)
        ]
        if any(True for tag in ("oleObject", "control") for _ in properties.iter(tag)):
            floating_texts.append(Unread.OBJECT)
        merges = [_parse_range(each.attrib["ref"]) for each in properties.iter("mergeCell")]
        hidden_columns = {
            index
            for each in properties.iter("col")
            if is_true(each.get("hidden")) or float(each.get("width", 1)) == 0
            for index in range(int(each.attrib["min"]) - 1, min(int(each.attrib["max"]), MAX_COLUMNS))
        }
        struck_area = self._find_conditionally_struck_area(properties)

        def iterate_rows() -> Iterator[TableRow]:
            return build_rows(self._read_rows(path, struck_area, skipped), merges, hidden_columns, skipped)

        return Sheet(name, True, iterate_rows, floating_texts, skipped, self._is_1904)

    def _find_conditionally_struck_area(self, properties: Element) -> CellRange:
        """The rectangle around those rules' ranges. Their conditions are formulas, which are not run."""
        ranges = [
            _parse_range(reference)
            for each in properties.iter("conditionalFormatting")
            if any(rule.get("dxfId") in self._struck_rule_ids for rule in each)
            for reference in each.get("sqref", "").split()
        ]
        lines, columns = (
            range(min(each.start for each in spans), max(each.stop for each in spans))
            for spans in zip(*ranges or [CellRange(range(0), range(0))], strict=True)
        )
        return CellRange(lines, columns)

    def _read_rows(self, path: str, struck_area: CellRange, skipped: dict[str, None]) -> Iterator[StoredRow]:
        line_number = 0
        with self._package.open_part(path) as part:
            for row, namespace in _iterate_elements(part, "row"):
                line_number = int(row.get("r", line_number + 1))
                if line_number > MAX_SHEET_ROWS:
                    raise SetupError("a sheet has more rows than Excel allows")
                cells, index = {}, -1
                for cell in row:
                    reference = cell.get("r")
                    index = (
                        column_index_from_string(reference.rstrip("0123456789")) - 1
                        if reference
                        else index + 1
                    )
                    if len(cell) and (text := self._read_cell(cell, namespace, skipped)):
                        cells[index] = text
                if line_number in struck_area.lines:
                    cells |= {
                        i: text + Unread.CONDITIONAL_STRIKE
                        for i, text in cells.items()
                        if i in struck_area.columns
                    }
                yield StoredRow(line_number, cells, is_true(row.get("hidden")) or row.get("ht") == "0")

    def _read_cell(self, cell: Element, namespace: str, skipped: dict[str, None]) -> str:
        style = self._styles.get(cell.get("s", "0"), _Style())
        value = self._read_value(cell, namespace, style)
        runs = [(value, None)] if isinstance(value, str) else value
        live = [text for text, is_struck in runs if not (style.is_struck if is_struck is None else is_struck)]
        text = "" if hides_values(style.number_format) else "".join(live)
        if len(text) < sum(len(each) for each, _ in runs):
            skipped[omissions.STRUCK_OR_HIDDEN] = None
        return text

    def _read_value(self, cell: Element, namespace: str, style: _Style) -> _String:
        kind, value = cell.get("t", "n"), cell.findtext(f"{namespace}v")
        if kind == "inlineStr" and (inline := cell.find(f"{namespace}is")) is not None:
            return _read_string(inline, namespace)
        if (formula := cell.findtext(f"{namespace}f")) is not None:
            if "DISPIMG(" in formula:  # how WPS stores a picture in a cell
                return Unread.PICTURE
            if value is None or (not value and kind != "str") or (value == "0" and self._has_placeholders):
                return Unread.FORMULA
        if not value:
            return ""
        match kind:
            case "s":
                return self._strings[int(value)]
            case "n":
                return format_number(float(value), style.number_format, is_1904=self._is_1904)
            case "e":
                return Unread.PICTURE if cell.get("vm") else Unread.ERROR_VALUE
            case "b":
                return str(is_true(value)).upper()
            case "d":
                return re.sub(r"T00:00:00(?:\.0+)?Z?$", "", value).replace("T", " ").removesuffix("Z")
        return unescape(value)


def _iterate_elements(part: IO[bytes], tag: str) -> Iterator[tuple[Element, str]]:
    """Yields each element named `tag`, with its namespace in braces, and then frees it."""
    events = iterparse(part, ("start", "end"))
    _, parent = next(events)
    namespace = parent.tag[: parent.tag.rfind("}") + 1]
    full_tag, data_tag = namespace + tag, f"{namespace}sheetData"
    for event, element in events:
        if element.tag == full_tag and event == "end":
            yield element, namespace
            parent.clear()
        elif element.tag == data_tag:
            if event == "end":
                return
            parent = element


def _remove_sheet_data(part: IO[bytes]) -> bytes:
    """The XML without its rows. The merged ranges follow the rows, but are needed to read them."""
    content = part.read(_BLOCK_BYTES)
    if not (start := _SHEET_DATA_START.search(content)):
        return content + part.read(MAX_TREE_BYTES)
    head = content[: start.end()]
    blocks = iter(partial(part.read, _BLOCK_BYTES), b"")
    while not (end := _SHEET_DATA_END.search(content)):
        if (block := next(blocks, None)) is None:
            raise EOFError("sheetData is not closed")
        content = content[-100:] + block
    return head + content[end.start() :] + part.read(MAX_TREE_BYTES)


def _read_string(item: Element, namespace: str) -> _String:
    text = unescape(item.findtext(f"{namespace}t", ""))
    runs: list[tuple[str, bool | None]] = []
    for run in item.findall(f"{namespace}r"):
        font = run.find(f"{namespace}rPr")
        is_struck = None if font is None else is_set(font.find(f"{namespace}strike"))
        runs.append((unescape(run.findtext(f"{namespace}t", "")), is_struck))
    if text and runs:
        runs.insert(0, (text, None))
    # LibreOffice starts a run at each change of script, which would take much memory.
    return [
        ("".join(each for each, _ in group), state) for state, group in groupby(runs, itemgetter(1))
    ] or text


def _read_styles(root: Element) -> dict[str, _Style]:
    formats = BUILT_IN_FORMATS | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in root.iterfind("numFmts/numFmt")
    }
    struck_font_ids = {
        str(index) for index, font in enumerate(root.iterfind("fonts/*")) if is_set(font.find(".//strike"))
    }
    return {
        str(index): _Style(
            formats.get(int(each.get("numFmtId", 0)), ""), each.get("fontId") in struck_font_ids
        )
        for index, each in enumerate(root.iterfind("cellXfs/xf"))
    }


def _read_drawing(root: Element) -> Iterator[str]:
    for element in root.iter():
        if element.tag in ("pic", "graphicFrame"):
            yield Unread.PICTURE
        elif element.tag == "p":
            runs = [
                run
                for run in element
                if run.find("rPr[@strike='sngStrike']") is None
                and run.find("rPr[@strike='dblStrike']") is None
            ]
            if text := "".join("\n" if run.tag == "br" else run.findtext("t", "") for run in runs).strip():
                yield text


def _parse_range(reference: str) -> CellRange:
    first_column, first_line, last_column, last_line = range_boundaries(reference)
    return CellRange(
        range(first_line or 1, (last_line or MAX_SHEET_ROWS) + 1),
        range((first_column or 1) - 1, last_column or MAX_COLUMNS),
    )
