"""The binary structures of a Word 97-2003 file, named as in Microsoft's specification [MS-DOC]."""

from collections.abc import Iterator
from enum import IntEnum
from struct import unpack_from
from typing import NamedTuple

from olefile import OleFileIO

from streamer.errors import SetupError

Properties = dict[int, bytes]  # the operand of each Sprm


class Sprm(IntEnum):
    """The property codes that affect the visible text."""

    DELETED = 0x0800
    STRIKE = 0x0837
    DOUBLE_STRIKE = 0x2A53
    HIDDEN = 0x083C
    CHARACTER_STYLE = 0x4A30
    IS_OLE_OBJECT = 0x080A
    IS_FIELD_DATA = 0x0806
    SYMBOL = 0x6A09
    PARAGRAPH_STYLE = 0x4600
    LIST_DEPTH = 0x260A
    LIST = 0x460B
    IS_IN_TABLE = 0x2416
    IS_ROW_END = 0x2417
    TABLE_DEPTH = 0x6649
    IS_NESTED_CELL_END = 0x244B
    IS_NESTED_ROW_END = 0x244C
    HUGE_PROPERTIES = 0x6646
    ROW_DEFINITION = 0xD608


class Part(IntEnum):
    """The index of each structure in FibRgFcLcb97."""

    STYLES = 1
    FOOTNOTE_REFERENCES = 2
    FOOTNOTE_TEXTS = 3
    CHARACTER_PAGES = 12
    PARAGRAPH_PAGES = 13
    FONTS = 15
    PIECES = 33
    SHAPE_ANCHORS = 40
    HEADER_SHAPE_ANCHORS = 41
    ENDNOTE_REFERENCES = 46
    ENDNOTE_TEXTS = 47
    DRAWINGS = 50
    TEXT_BOXES = 56
    LISTS = 73
    LIST_OVERRIDES = 74


class StoryRanges(NamedTuple):
    """The character positions of each part of the text."""

    body: range
    footnotes: range
    headers: range
    macros: range
    comments: range
    endnotes: range
    text_boxes: range
    header_text_boxes: range


_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)  # by the top three bits of the Sprm
_SPRM_CODES = frozenset(Sprm)
_FIRST_WORD_97_VERSION = 0xC0


class WordFile:
    def __init__(self, container: OleFileIO) -> None:
        self.main = container.openstream("WordDocument").read()
        _, version, _, _, _, flags = unpack_from("<6H", self.main)
        if flags & 0x100:
            raise SetupError("it has a password. Save a copy without one")
        if version < _FIRST_WORD_97_VERSION:
            raise SetupError("it is from Word 95 or earlier. Save it as .docx")
        self.table = container.openstream("1Table" if flags & 0x200 else "0Table").read()
        self.data = container.openstream("Data").read() if container.exists("Data") else b""
        counts_offset = 36 + 2 * read_integer(self.main, 32, 2)
        self._parts_offset = counts_offset + 4 * read_integer(self.main, counts_offset - 2, 2) + 2
        ranges, start = [], 0
        for count in unpack_from("<8I", self.main, counts_offset + 12):
            ranges.append(range(start, start + count))
            start += count
        self.stories = StoryRanges(*ranges)

    def locate_part(self, part: Part) -> tuple[int, int]:
        """Its offset in the table stream, and its size."""
        return unpack_from("<2I", self.main, self._parts_offset + 8 * part)

    def read_part(self, part: Part) -> bytes:
        offset, size = self.locate_part(part)
        if size and offset + size > len(self.table):
            raise EOFError(part.name)
        return self.table[offset : offset + size]


def read_integer(content: bytes, offset: int, size: int) -> int:
    if offset + size > len(content):
        raise EOFError(f"offset={offset}")
    return int.from_bytes(content[offset : offset + size], "little")


def get_integer(properties: Properties, sprm: Sprm) -> int:
    return int.from_bytes(properties.get(sprm, b""), "little")


def split_plc(content: bytes, item_size: int) -> Iterator[tuple[int, int, bytes]]:
    """Yields the start, end and data of each item of a PLC, which lists its positions before its data."""
    count = (len(content) - 4) // (4 + item_size)
    for index in range(count):
        start, end = unpack_from("<2I", content, 4 * index)
        offset = 4 * (count + 1) + index * item_size
        yield start, end, content[offset : offset + item_size]


def parse_properties(content: bytes) -> Properties:
    properties = {}
    offset = 0
    while offset + 2 < len(content):
        sprm = read_integer(content, offset, 2)
        offset += 2
        size = _OPERAND_SIZES[sprm >> 13]
        if sprm == Sprm.ROW_DEFINITION:
            offset, size = offset + 2, max(read_integer(content, offset, 2) - 1, 0)
        elif size is None:
            offset, size = offset + 1, content[offset]
        if sprm in _SPRM_CODES:
            properties[sprm] = content[offset : offset + size]
        offset += size
    return properties
