"""Maps the character positions of a .doc file to its text and its formatting."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from struct import unpack_from
from typing import NamedTuple

from streamer.formats.readers.office.doc_structures import (
    Part,
    Properties,
    Sprm,
    WordFile,
    get_integer,
    parse_properties,
    read_integer,
    split_plc,
)

_PAGE_BYTES = 512
_MAX_STYLE_DEPTH = 32
_SWITCHES = (Sprm.DELETED, Sprm.STRIKE, Sprm.DOUBLE_STRIKE, Sprm.HIDDEN)
# The short codes with which a fast save stores one property for a piece.
_SPRM_BY_SHORT_CODE = {
    **{0x0C: Sprm.LIST_DEPTH, 0x18: Sprm.IS_IN_TABLE, 0x19: Sprm.IS_ROW_END, 0x41: Sprm.DELETED},
    **{0x57: Sprm.STRIKE, 0x5C: Sprm.HIDDEN, 0x73: Sprm.DOUBLE_STRIKE},
}


class _Piece(NamedTuple):
    start: int  # its first character position
    end: int
    offset: int  # in the main stream
    character_size: int
    properties: Properties


class _Style(NamedTuple):
    base_index: int
    properties: Properties


class FormattedText:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._pieces = list(_read_pieces(file))
        self._piece_starts = [piece.start for piece in self._pieces]
        # One item for each UTF-16 code unit, so that an index is a character position.
        self.characters = "".join(_decode_piece(file.main, piece) for piece in self._pieces)
        if len(self.characters) < file.stories.text_boxes.stop:
            raise EOFError("the text is shorter than its declared length")
        self._parse_properties = cache(parse_properties)
        self._character_ends, self._character_properties = self._read_pages(Part.CHARACTER_PAGES)
        self._paragraph_ends, self._paragraph_properties = self._read_pages(Part.PARAGRAPH_PAGES)
        self._styles = list(_read_styles(file.read_part(Part.STYLES)))
        self._resolve_style = cache(self._merge_style)

    def get_paragraph_properties(self, mark_position: int) -> Properties:
        piece, offset = self._locate(mark_position)
        own = self._paragraph_properties[bisect_right(self._paragraph_ends, offset)] | piece.properties
        if Sprm.HUGE_PROPERTIES in own:
            data, start = self._file.data, get_integer(own, Sprm.HUGE_PROPERTIES)
            own |= self._parse_properties(data[start + 2 : start + 2 + read_integer(data, start, 2)])
        return self._resolve_style(get_integer(own, Sprm.PARAGRAPH_STYLE)) | own

    def split_runs(
        self, start: int, end: int, paragraph: Properties
    ) -> Iterator[tuple[int, int, Properties]]:
        """Yields the start, end and properties of each run of equal formatting."""
        paragraph_style = self._resolve_style(get_integer(paragraph, Sprm.PARAGRAPH_STYLE))
        while start < end:
            piece, offset = self._locate(start)
            index = bisect_right(self._character_ends, offset)
            run_end = min(end, piece.end)
            if index < len(self._character_ends):
                length = (self._character_ends[index] - offset) // piece.character_size
                run_end = min(run_end, start + max(length, 1))
            own = self._character_properties[index] | piece.properties
            inherited = paragraph_style
            if Sprm.CHARACTER_STYLE in own:
                inherited = inherited | self._resolve_style(get_integer(own, Sprm.CHARACTER_STYLE))
            yield start, run_end, _apply_properties(inherited, own)
            start = run_end

    def _locate(self, position: int) -> tuple[_Piece, int]:
        piece = self._pieces[bisect_right(self._piece_starts, position) - 1]
        return piece, piece.offset + (position - piece.start) * piece.character_size

    def _read_pages(self, part: Part) -> tuple[list[int], list[Properties]]:
        """The end offset of each run, and its properties. One more entry stands for all later offsets."""
        ends, properties = [], []
        numbers = (
            read_integer(item, 0, 4) & 0x3FFFFF for _, _, item in split_plc(self._file.read_part(part), 4)
        )
        entry_size = 1 if part is Part.CHARACTER_PAGES else 13
        for number in dict.fromkeys(numbers):
            page = self._file.main[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES]
            for _, end, entry in split_plc(page[: 4 + page[_PAGE_BYTES - 1] * (4 + entry_size)], entry_size):
                ends.append(end)
                properties.append(self._parse_properties(_find_page_properties(page, 2 * entry[0], part)))
        return ends, [*properties, {}]

    def _merge_style(self, index: int) -> Properties:
        ancestors: list[Properties] = []
        while index < len(self._styles) and len(ancestors) < _MAX_STYLE_DEPTH:
            index, properties = self._styles[index]
            ancestors.append(properties)
        merged: Properties = {}
        for properties in reversed(ancestors):
            merged = _apply_properties(merged, properties)
        return merged


def _apply_properties(inherited: Properties, own: Properties) -> Properties:
    """A switch can be 0x80, for the inherited value, or 0x81, for its opposite."""
    merged = inherited | own
    for sprm in _SWITCHES:
        if (value := get_integer(own, sprm)) >= 0x80:
            merged[sprm] = bytes([get_integer(inherited, sprm) ^ (value & 1)])
    return merged


def _find_page_properties(page: bytes, offset: int, part: Part) -> bytes:
    if not offset:
        return b""
    if part is Part.CHARACTER_PAGES:
        return page[offset + 1 : offset + 1 + page[offset]]
    start, size = (offset + 1, 2 * page[offset] - 1) if page[offset] else (offset + 2, 2 * page[offset + 1])
    # The first two bytes are the style index, which is the operand of this Sprm.
    return Sprm.PARAGRAPH_STYLE.to_bytes(2, "little") + page[start : start + size]


def _read_pieces(file: WordFile) -> Iterator[_Piece]:
    content, offset = file.read_part(Part.PIECES), 0
    shared_properties = []
    while content[offset] == 1:
        size = read_integer(content, offset + 1, 2)
        shared_properties.append(parse_properties(content[offset + 3 : offset + 3 + size]))
        offset += 3 + size
    previous_end = 0
    for start, end, item in split_plc(
        content[offset + 5 : offset + 5 + read_integer(content, offset + 1, 4)], 8
    ):
        # Pieces could repeat the same bytes, and so make a small file expand without limit.
        if not previous_end == start <= end <= len(file.main):
            raise ValueError(f"invalid piece: start={start}, end={end}")
        previous_end = end
        _, location, modifier = unpack_from("<HIH", item)
        if modifier & 1:
            properties = shared_properties[modifier >> 1]
        else:
            sprm = _SPRM_BY_SHORT_CODE.get(modifier >> 1 & 0x7F)
            properties = {sprm: bytes([modifier >> 8])} if sprm else {}
        is_compressed = location & 0x40000000
        yield _Piece(
            start, end, (location & 0x3FFFFFFF) >> bool(is_compressed), 1 if is_compressed else 2, properties
        )


def _decode_piece(stream: bytes, piece: _Piece) -> str:
    size = (piece.end - piece.start) * piece.character_size
    content = stream[piece.offset : piece.offset + size]
    if len(content) < size:
        raise EOFError(f"offset={piece.offset}")
    if piece.character_size == 1:
        return content.decode("cp1252", "replace")
    # Widening to UTF-32 keeps the halves of a surrogate pair apart.
    widened = bytearray(2 * size)
    widened[0::4], widened[1::4] = content[0::2], content[1::2]
    return widened.decode("utf-32-le", "surrogatepass")


def _read_styles(content: bytes) -> Iterator[_Style]:
    header_size, style_count, base_size = unpack_from("<3H", content)
    offset = 2 + header_size
    for _ in range(style_count):
        size = read_integer(content, offset, 2)
        style = content[offset + 2 : offset + 2 + size]
        offset += 2 + size + size % 2
        if not style:
            yield _Style(style_count, {})
            continue
        base_index, kind = divmod(read_integer(style, 2, 2), 16)
        position = base_size + 4 + 2 * read_integer(style, base_size, 2)  # after the name
        properties: Properties = {}
        # A paragraph style has paragraph properties, after its own index, and then character properties.
        for skipped_size in {1: (2, 0), 2: (0,)}.get(kind, ()):
            size = int.from_bytes(style[position : position + 2], "little")
            properties |= parse_properties(style[position + 2 + skipped_size : position + 2 + size])
            position += 2 + size + size % 2
        yield _Style(base_index, properties)
