"""Parses HTML, which web applications export under the extensions .xls and .doc."""

import re
from collections import Counter
from dataclasses import dataclass, field
from html.parser import HTMLParser
from typing import NamedTuple

from streamer.errors import SetupError
from streamer.formats.readers.layout.blocks import Cell, Document, Table
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.grids import MAX_COLUMNS
from streamer.formats.readers.office.html_styles import StyleSheet
from streamer.formats.readers.office.list_numbers import format_label
from streamer.formats.readers.office.stories import MAX_TABLE_DEPTH, Story
from streamer.formats.readers.signatures import CONVERSION_ADVICE
from streamer.formats.readers.unread import Unread

_MAX_CELL_COUNT = 4_000_000  # including each row of a merged cell
_VOID_TAGS = set("area base br col embed hr img input link meta param source wbr".split())
_IGNORED_TAGS = {"script", "style", "title", "xml", "template", "rt"}
_BLOCK_TAGS = set("p div li ol ul dt dd pre hr center caption blockquote h1 h2 h3 h4 h5 h6 table".split())
_MARKER_BY_TAG = {
    **dict.fromkeys(("img", "svg", "canvas"), Unread.PICTURE),
    **dict.fromkeys(("object", "embed", "iframe"), Unread.OBJECT),
    **dict.fromkeys(("input", "select"), Unread.FIELD),
}
# A line break between Chinese characters in the source is not a space.
_SOURCE_LINE_BREAK = re.compile(r"(?<=[^\x00-\x7f])\r?\n[ \t]*(?=[^\x00-\x7f])")


class _Element(NamedTuple):
    tag: str
    is_omitted: bool = False
    is_ignored: bool = False


@dataclass
class _OpenTable:
    outer_story: Story
    rows: Table = field(default_factory=list)
    merges: dict[int, tuple[int, int]] = field(default_factory=dict)  # by left edge: right edge, row stop
    right: int = 0  # of the last cell in the current row


def parse_html(content: str) -> Document:
    parser = _Parser(StyleSheet(content))
    parser.feed(content)
    return parser.finish()


def _read_integer(value: str | None) -> int:
    return max(int(match[1]), 1) if (match := re.match(r"\s*([0-9]{1,7})", value or "")) else 1


class _Parser(HTMLParser):
    def __init__(self, styles: StyleSheet) -> None:
        super().__init__()
        self._styles = styles
        self._document = Document()
        self._story = Story()
        self._has_text = False  # in the current paragraph
        self._elements = [_Element("")]
        self._open_counts: list[Counter[str]] = [Counter()]  # for each table, since no end tag leaves it
        self._tables: list[_OpenTable] = []
        self._list_numbers: list[int | None] = []  # the next one of each list; None for bullets
        self._cell_count = 0

    def finish(self) -> Document:
        self.close()
        if self._tables:
            raise SetupError("its HTML ends inside a table. Get a complete copy")
        self._document.blocks = self._story.finish()
        if not (self._document.blocks or self._document.skipped):
            raise SetupError(f"it is HTML with no text. {CONVERSION_ADVICE}")
        return self._document

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if tag == "frameset":
            raise SetupError(f"it is HTML whose sheets are in other files. {CONVERSION_ADVICE}")
        # These elements need no end tag.
        for previous in {"tr": ("td", "th", "tr"), "td": ("td", "th"), "th": ("td", "th")}.get(tag, ()):
            self.handle_endtag(previous)
        if tag in _BLOCK_TAGS:
            self.handle_endtag("p")
        if tag == "li" == self._elements[-1].tag:
            self.handle_endtag("li")
        parent = self._elements[-1]
        element = _Element(
            tag,
            parent.is_omitted or self._styles.is_omitted(tag, attributes),
            parent.is_ignored or tag in _IGNORED_TAGS,
        )
        if tag == "col" and element.is_omitted:
            raise SetupError(f"it is HTML with hidden columns. {CONVERSION_ADVICE}")
        self._begin_structure(tag, attributes)
        if not (element.is_omitted or element.is_ignored or attributes.get("type") == "hidden"):
            self._add_text("\n" if tag == "br" else _MARKER_BY_TAG.get(tag, ""))
        if tag not in _VOID_TAGS:
            self._elements.append(element)
            self._open_counts[-1][tag] += 1

    def handle_endtag(self, tag: str) -> None:
        while self._open_counts[-1][tag]:
            closed_tag = self._elements.pop().tag
            self._open_counts[-1][closed_tag] -= 1
            self._end_structure(closed_tag)
            if closed_tag == tag:
                return

    def handle_data(self, data: str) -> None:
        element = self._elements[-1]
        if not self._open_counts[-1]["pre"]:
            data = re.sub(r"[ \t\r\n]+", " ", _SOURCE_LINE_BREAK.sub("", data))
        if element.is_ignored or not (self._has_text or data.strip()):
            return
        if not element.is_omitted:
            self._add_text(data.replace("\xa0", " "))
        elif data.strip():
            self._document.skipped[omissions.STRUCK_OR_HIDDEN] = None

    def _add_text(self, text: str) -> None:
        self._story.add_text(text)
        self._has_text = self._has_text or bool(text)

    def _end_paragraph(self) -> None:
        if self._has_text:
            self._story.end_paragraph()
        self._has_text = False

    def _begin_structure(self, tag: str, attributes: dict[str, str | None]) -> None:
        if tag in _BLOCK_TAGS:
            self._end_paragraph()
        if tag == "table":
            if len(self._tables) == MAX_TABLE_DEPTH:
                raise SetupError(f"its tables are nested more than {MAX_TABLE_DEPTH} deep")
            self._tables.append(_OpenTable(self._story))
            self._open_counts.append(Counter())
        elif tag == "tr" and self._tables:
            self._begin_row()
        elif tag in ("td", "th") and self._tables:
            self._begin_cell(*(_read_integer(attributes.get(name)) for name in ("colspan", "rowspan")))
        elif tag in ("ol", "ul"):
            self._list_numbers.append(_read_integer(attributes.get("start")) if tag == "ol" else None)
        elif tag == "li" and self._list_numbers and (number := self._list_numbers[-1]):
            self._story.label, self._list_numbers[-1] = format_label(f"{number}."), number + 1

    def _end_structure(self, tag: str) -> None:
        if tag in _BLOCK_TAGS:
            self._end_paragraph()
        if tag == "table":
            self._open_counts.pop()
            rows = self._tables.pop().rows
            self._story.add_table([sorted(cells, key=lambda cell: cell.left) for cells in rows])
        elif tag in ("td", "th") and self._tables:
            self._end_paragraph()
            table = self._tables[-1]
            table.rows[-1][-1].blocks, self._story = self._story.finish(), table.outer_story
        elif tag in ("ol", "ul"):
            self._list_numbers.pop()

    def _begin_row(self) -> None:
        table = self._tables[-1]
        table.merges = {left: merge for left, merge in table.merges.items() if merge[1] > len(table.rows)}
        table.rows.append([Cell([], left, right, True) for left, (right, _) in table.merges.items()])
        table.right = 0
        self._count_cells(len(table.merges))

    def _begin_cell(self, width: int, height: int) -> None:
        self._end_paragraph()
        table = self._tables[-1]
        if not table.rows:
            self._begin_row()
        left = table.right
        while left in table.merges:
            left = table.merges[left][0]
        table.right = left + min(width, MAX_COLUMNS)
        if height > 1:
            table.merges[left] = table.right, len(table.rows) - 1 + height
        table.rows[-1].append(Cell([], left, table.right))
        self._story = Story()
        self._count_cells(1)

    def _count_cells(self, count: int) -> None:
        self._cell_count += count
        if self._cell_count > _MAX_CELL_COUNT:
            raise SetupError(f"its HTML tables have over {_MAX_CELL_COUNT:,} cells. Split it")
