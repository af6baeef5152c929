"""Parses Word 97-2003 files, which WPS also writes with the extension .wps."""

import re
from collections.abc import Iterator
from struct import unpack_from

from olefile import OleFileIO

from streamer.formats.readers.layout.blocks import Block, Document
from streamer.formats.readers.office import omissions
from streamer.formats.readers.office.doc_lists import Lists
from streamer.formats.readers.office.doc_structures import (
    Part,
    Properties,
    Sprm,
    WordFile,
    get_integer,
    read_integer,
    split_plc,
)
from streamer.formats.readers.office.doc_text import FormattedText
from streamer.formats.readers.office.stories import CellDefinition, Story
from streamer.formats.readers.office.symbols import convert_symbol
from streamer.formats.readers.unread import Unread

_CELL_END = "\x07"
_PARAGRAPH_END = re.compile("[\r\x07\x0c]")
_TOKEN = re.compile("[^\x00-\x08\x0a-\x1f]+|.", re.DOTALL)
_TEXT_BY_CONTROL = {"\x0b": "\n", "\x0e": "\n", "\x1e": "-"}
# An OfficeArtFSP record: the shape's type, id and flags.
_SHAPE = re.compile(rb"(..)\x0a\xf0\x08\x00\x00\x00(....)(....)", re.DOTALL)
_PICTURE_SHAPE_TYPES = {75, *range(136, 176)}  # a picture frame, and WordArt
_OLE_SHAPE_FLAG = 0x10
_ANCHOR_BYTES, _TEXT_BOX_BYTES, _CELL_BYTES = 26, 22, 20


def parse_doc(container: OleFileIO) -> Document:
    return _Parser(WordFile(container)).parse()


class _Parser:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._document = Document()
        self._text = FormattedText(file)
        self._lists = Lists(file)
        self._font_names = list(_read_font_names(file.read_part(Part.FONTS)))
        self._notes = {
            **self._locate_notes(Part.FOOTNOTE_REFERENCES, Part.FOOTNOTE_TEXTS, file.stories.footnotes),
            **self._locate_notes(Part.ENDNOTE_REFERENCES, Part.ENDNOTE_TEXTS, file.stories.endnotes),
        }
        self._shape_ids = self._read_anchors(Part.SHAPE_ANCHORS)
        self._shapes: dict[int, range | str] = {**self._find_pictures(), **self._locate_text_boxes()}

    def parse(self) -> Document:
        stories, document = self._file.stories, self._document
        document.blocks = self._read_story(stories.body)
        while self._shapes:  # the members of a group have no anchor of their own
            document.blocks += self._read_shape(next(iter(self._shapes)))
        for description, positions in (
            (omissions.PAGE_HEADERS, stories.headers),
            (omissions.PAGE_HEADERS, stories.header_text_boxes),
            (omissions.COMMENTS, stories.comments),
        ):
            if re.search(r"\w", self._text.characters[positions.start : positions.stop]):
                document.skipped[description] = None
        return document

    def _locate_notes(self, references: Part, texts: Part, story: range) -> dict[int, range]:
        """By the position of its reference, the positions of each note."""
        return {
            position: story[start:end]
            for (position, _, _), (start, end, _) in zip(
                split_plc(self._file.read_part(references), 2),
                _validate_order(split_plc(self._file.read_part(texts), 0)),
                strict=False,
            )
        }

    def _read_anchors(self, part: Part) -> dict[int, int]:
        """By position, the id of each shape."""
        anchors = split_plc(self._file.read_part(part), _ANCHOR_BYTES)
        return {position: read_integer(anchor, 0, 4) for position, _, anchor in anchors}

    def _find_pictures(self) -> dict[int, str]:
        header_ids = set(self._read_anchors(Part.HEADER_SHAPE_ANCHORS).values())
        pictures: dict[int, str] = {}
        for fields in _SHAPE.findall(self._file.read_part(Part.DRAWINGS)):
            header, shape_id, flags = (int.from_bytes(each, "little") for each in fields)
            if header >> 4 in _PICTURE_SHAPE_TYPES and shape_id not in header_ids:
                pictures[shape_id] = Unread.OBJECT if flags & _OLE_SHAPE_FLAG else Unread.PICTURE
        return pictures

    def _locate_text_boxes(self) -> dict[int, range]:
        # The last entry is a placeholder, and a reusable entry is a deleted text box.
        boxes = list(_validate_order(split_plc(self._file.read_part(Part.TEXT_BOXES), _TEXT_BOX_BYTES)))[:-1]
        return {
            read_integer(box, 14, 4): self._file.stories.text_boxes[start:end]
            for start, end, box in boxes
            if not read_integer(box, 8, 2)
        }

    def _read_shape(self, shape_id: int) -> list[Block]:
        content = self._shapes.pop(shape_id, "")
        return self._read_story(content) if isinstance(content, range) else [content] * bool(content)

    def _read_story(self, positions: range) -> list[Block]:
        story, start = Story(), positions.start
        for mark in _PARAGRAPH_END.finditer(self._text.characters, start, positions.stop):
            paragraph = self._text.get_paragraph_properties(mark.start())
            self._read_runs(story, start, mark.start(), paragraph)
            self._end_paragraph(story, mark.start(), paragraph)
            start = mark.end()
        self._read_runs(story, start, positions.stop, {})
        return story.finish()

    def _end_paragraph(self, story: Story, position: int, paragraph: Properties) -> None:
        depth = get_integer(paragraph, Sprm.TABLE_DEPTH) or get_integer(paragraph, Sprm.IS_IN_TABLE)
        if get_integer(paragraph, Sprm.IS_ROW_END) or get_integer(paragraph, Sprm.IS_NESTED_ROW_END):
            story.end_row(max(depth, 1), _parse_row_definition(paragraph.get(Sprm.ROW_DEFINITION, b"\0")))
            return
        is_cell_end = self._text.characters[position] == _CELL_END or get_integer(
            paragraph, Sprm.IS_NESTED_CELL_END
        )
        _, _, mark = next(self._text.split_runs(position, position + 1, paragraph))
        # Without its mark, a paragraph joins the next one.
        if not is_cell_end and _is_invisible(mark):
            return
        story.label = self._lists.count_paragraph(paragraph)
        if is_cell_end:
            story.end_cell(max(depth, 1))
        else:
            story.end_paragraph(depth)

    def _read_runs(self, story: Story, start: int, end: int, paragraph: Properties) -> None:
        field_actions = {"\x13": story.begin_field, "\x14": story.begin_field_result, "\x15": story.end_field}
        for run_start, run_end, run in self._text.split_runs(start, end, paragraph):
            is_omitted = any(
                get_integer(run, each)
                for each in (Sprm.DELETED, Sprm.STRIKE, Sprm.DOUBLE_STRIKE, Sprm.HIDDEN)
            )
            for token in _TOKEN.finditer(self._text.characters, run_start, run_end):
                if token[0] in field_actions:
                    field_actions[token[0]]()
                elif not is_omitted or (
                    token[0] == "\x08" and not _is_invisible(run)
                ):  # a shape is never struck
                    self._read_token(story, token[0], token.start(), run)
                elif token[0] >= " ":
                    self._document.skipped[omissions.STRUCK_OR_HIDDEN] = None
                else:
                    self._shapes.pop(self._shape_ids.get(token.start(), -1), None)

    def _read_token(self, story: Story, token: str, position: int, run: Properties) -> None:
        if position in self._notes:
            story.add_note(self._read_story(self._notes.pop(position)))
        elif token == "\x08":
            story.add_text_box(self._read_shape(self._shape_ids.get(position, -1)))
        elif token == "\x01":
            is_placeholder = self._text.characters[position - 1] == "\x08"  # of a shape in the line
            if not is_placeholder and not get_integer(run, Sprm.IS_FIELD_DATA):
                story.add_text(Unread.OBJECT if get_integer(run, Sprm.IS_OLE_OBJECT) else Unread.PICTURE)
        elif Sprm.SYMBOL in run:
            font_index, code = unpack_from("<2H", run[Sprm.SYMBOL])
            story.add_text(convert_symbol(self._font_names[font_index], code) * len(token))
        elif token >= " " or token[0] == "\t":
            story.add_text(token)
        else:
            story.add_text(_TEXT_BY_CONTROL.get(token, ""))


def _is_invisible(run: Properties) -> bool:
    return bool(get_integer(run, Sprm.DELETED) or get_integer(run, Sprm.HIDDEN))


def _validate_order(items: Iterator[tuple[int, int, bytes]]) -> Iterator[tuple[int, int, bytes]]:
    """Ranges that overlap would make a small file expand without limit."""
    previous_start = 0
    for item in items:
        if item[0] < previous_start:
            raise ValueError(f"position {item[0]} is out of order")
        previous_start = item[0]
        yield item


def _parse_row_definition(content: bytes) -> list[CellDefinition]:
    cell_count = content[0]
    if not cell_count:
        return []
    edges = unpack_from(f"<{cell_count + 1}h", content, 1)
    flags = content[3 + 2 * cell_count :: _CELL_BYTES].ljust(cell_count, b"\0")
    return [
        CellDefinition(edges[index], edges[index + 1], flags[index] >> 5 & 3 == 1)
        for index in range(cell_count)
    ]


def _read_font_names(content: bytes) -> Iterator[str]:
    offset = 4
    while offset < len(content):
        end = offset + 1 + content[offset]
        yield content[offset + 40 : end].decode("utf-16-le", "replace").partition("\0")[0]
        offset = end
