"""Parses docx files."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from streamer.errors import SetupError
from streamer.formats.readers.layout.blocks import Block, Cell, Document, Table
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.docx_styles import Styles, get_value
from streamer.formats.readers.office.packages import Package, is_set
from streamer.formats.readers.office.stories import MAX_TABLE_DEPTH, Story
from streamer.formats.readers.office.symbols import convert_symbol
from streamer.formats.readers.unread import Unread

_TEXT_BY_TAG = {
    **{"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"},
    **{"altChunk": Unread.ALT_CHUNK, "subDoc": Unread.OBJECT, "object": Unread.OBJECT},
    **dict.fromkeys(("blip", "imagedata", "chart", "relIds", "contentPart"), Unread.PICTURE),
}
_SYMBOL_CHARACTER = re.compile("[\uf020-\uf0ff]")  # its meaning depends on the font
_DELETED_TAGS = {"del", "moveFrom"}
# Properties, the duplicate of a drawing, and phonetic guides.
_IGNORED_TAGS = {"pPr", "rPr", "sdtPr", "Fallback", "rt"}
_SHAPE_TAGS = {"drawing", "pict", "AlternateContent"}  # a strike does not apply to them
_STRUCTURED_MATH_TAGS = {"f", "sSup", "sSub", "sSubSup", "rad", "nary", "m"}


def parse_docx(package: Package, path: str, root: Element) -> Document:
    """`root` is the main part, which is at `path`."""
    parser = _Parser(package, path)
    document = parser.document
    document.blocks = parser.read_blocks(root)
    for description, kinds in (
        (omissions.PAGE_HEADERS, ("header", "footer")),
        (omissions.COMMENTS, ("comments",)),
    ):
        if any(text.text for part in package.parse_parts(path, *kinds) for text in part.iter("t")):
            document.skipped[description] = None
    return document


class _Parser:
    def __init__(self, package: Package, path: str) -> None:
        self.document = Document()
        self._styles = Styles(package.parse_parts(path, "styles"), package.parse_parts(path, "numbering"))
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): note
            for part in package.parse_parts(path, "footnotes", "endnotes")
            for note in part
        }
        self._table_depth = 0

    def read_blocks(self, container: Element) -> list[Block]:
        story = Story()
        for element in self._find_outermost(container, "p", "tbl", "altChunk"):
            if element.tag == "tbl":
                story.add_table(self._read_table(element))
                continue
            style_id = self._styles.get_paragraph_style(element)
            self._read_inline(element, story, style_id)
            mark = element.find("pPr/rPr")
            is_hidden = self._styles.read_switches(mark, style_id).get("vanish")
            # Without its mark, a paragraph joins the next one.
            if not is_hidden and (mark is None or _DELETED_TAGS.isdisjoint(each.tag for each in mark)):
                story.label = self._styles.count_paragraph(element)
                story.end_paragraph()
        return story.finish()

    def _read_table(self, table: Element) -> Table:
        self._table_depth += 1
        if self._table_depth > MAX_TABLE_DEPTH:
            raise SetupError(f"its tables are nested more than {MAX_TABLE_DEPTH} deep")
        rows = [list(self._read_cells(row)) for row in self._find_outermost(table, "tr")]
        self._table_depth -= 1
        return rows

    def _read_cells(self, row: Element) -> Iterator[Cell]:
        properties = row.find("trPr")
        if properties is not None and properties.find("del") is not None:
            self.document.skipped[omissions.STRUCK_OR_HIDDEN] = None
            return
        right = int(get_value(properties, "gridBefore", "0"))
        for cell in self._find_outermost(row, "tc"):
            properties = cell.find("tcPr")
            left, right = right, right + int(get_value(properties, "gridSpan", "1"))
            merge = None if properties is None else properties.find("vMerge")
            yield Cell(
                self.read_blocks(cell), left, right, merge is not None and merge.get("val") != "restart"
            )

    def _read_inline(self, element: Element, story: Story, style_id: str) -> None:
        tag = element.tag
        if tag in ("t", "instrText"):
            story.add_text(element.text or "")
        elif tag in _IGNORED_TAGS:
            return
        elif tag in _TEXT_BY_TAG:
            story.add_text(_TEXT_BY_TAG[tag])
        elif tag in _DELETED_TAGS:
            self._omit(element, story)
        elif tag == "r":
            self._read_run(element, story, style_id)
        elif tag == "fldChar":
            _read_field_character(element, story)
        elif tag == "sym":
            story.add_text(convert_symbol(element.get("font", ""), int(element.get("char", "0"), 16)))
        elif tag == "txbxContent":
            story.add_text_box(self.read_blocks(element))
        elif tag == "textpath" and element.get("string"):  # WordArt
            story.add_text_box([element.attrib["string"]])
        elif tag == "oMath" and any(each.tag in _STRUCTURED_MATH_TAGS for each in element.iter()):
            story.add_text(Unread.EQUATION)
        elif (note := self._notes.pop((tag, element.get("id")), None)) is not None:
            story.add_note(self.read_blocks(note))
        else:
            for child in element:
                self._read_inline(child, story, style_id)

    def _read_run(self, run: Element, story: Story, style_id: str) -> None:
        switches = self._styles.read_switches(run.find("rPr"), style_id)
        for child in run:
            if switches.get("vanish") or (any(switches.values()) and child.tag not in _SHAPE_TAGS):
                self._omit(child, story)
            elif child.tag == "t" and _SYMBOL_CHARACTER.search(text := child.text or ""):
                font_name = next((each.get("ascii", "") for each in run.iterfind("rPr/rFonts")), "")
                story.add_text(
                    "".join(
                        convert_symbol(font_name, ord(each)) if _SYMBOL_CHARACTER.match(each) else each
                        for each in text
                    )
                )
            else:
                self._read_inline(child, story, style_id)

    def _omit(self, element: Element, story: Story) -> None:
        if any(each.text and each.tag in ("t", "delText") for each in element.iter()):
            self.document.skipped[omissions.STRUCK_OR_HIDDEN] = None
        # A field can be struck in part, and its other characters still need their partners.
        for character in element.iter("fldChar"):
            _read_field_character(character, story, is_visible=False)

    def _find_outermost(self, element: Element, *tags: str) -> Iterator[Element]:
        for child in element:
            if child.tag in tags:
                yield child
            elif child.tag not in _IGNORED_TAGS and child.tag not in _DELETED_TAGS:
                yield from self._find_outermost(child, *tags)


def _read_field_character(element: Element, story: Story, *, is_visible: bool = True) -> None:
    match element.get("fldCharType"):
        case "begin":
            story.begin_field(_read_form_control(element) if is_visible else "")
        case "separate":
            story.begin_field_result()
        case "end":
            story.end_field()


def _read_form_control(element: Element) -> str:
    if (check_box := element.find("ffData/checkBox")) is not None:
        checked = check_box.find("checked")
        return "☑" if is_set(check_box.find("default") if checked is None else checked) else "□"
    if entries := element.findall("ffData/ddList/listEntry"):
        return entries[int(get_value(element, "ffData/ddList/result", "0"))].get("val", "")
    return ""
