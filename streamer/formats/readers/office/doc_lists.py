"""Reads the list definitions of a .doc file."""

from struct import unpack_from
from typing import NamedTuple

from streamer.formats.readers.office.doc_structures import (
    Part,
    Properties,
    Sprm,
    WordFile,
    get_integer,
    read_integer,
)
from streamer.formats.readers.office.list_numbers import ListCounters, ListLevel

_NUMBER_FORMATS = {
    **{1: "upperRoman", 2: "lowerRoman", 3: "upperLetter", 4: "lowerLetter", 23: "bullet", 255: "none"},
    **{18: "decimalEnclosedCircle", 26: "decimalEnclosedFullstop", 27: "decimalEnclosedParen"},
    **{28: "decimalEnclosedCircleChinese", 29: "ideographEnclosedCircle", 30: "ideographTraditional"},
    **dict.fromkeys((10, 11, 33, 35, 37, 38, 39), "chineseCounting"),
}
_PLACEHOLDERS = {depth: f"%{depth + 1}" for depth in range(9)}
_LIST_BYTES, _LEVEL_BYTES, _OVERRIDE_BYTES = 28, 28, 16


class _Instance(NamedTuple):
    list_id: int
    levels: dict[int, ListLevel]
    restarted_depths: set[int]


class Lists:
    def __init__(self, file: WordFile) -> None:
        self._instances = _read_instances(file.read_part(Part.LIST_OVERRIDES), _read_definitions(file))
        self._counters = ListCounters()

    def count_paragraph(self, properties: Properties) -> str:
        """Returns the paragraph's list number, if it has one."""
        number, depth = get_integer(properties, Sprm.LIST), get_integer(properties, Sprm.LIST_DEPTH)
        if not 0 < number <= len(self._instances):
            return ""
        list_id, levels, restarted_depths = self._instances[number - 1]
        return self._counters.advance(list_id, levels, depth, number if depth in restarted_depths else None)


def _read_definitions(file: WordFile) -> dict[int, dict[int, ListLevel]]:
    start, size = file.locate_part(Part.LISTS)
    count = read_integer(file.table, start, 2) if size else 0
    level_offset = start + 2 + count * _LIST_BYTES  # the levels follow the part
    definitions: dict[int, dict[int, ListLevel]] = {}
    for offset in range(start + 2, level_offset, _LIST_BYTES):
        levels = definitions[read_integer(file.table, offset, 4)] = {}
        for depth in range(1 if file.table[offset + 26] & 1 else 9):
            levels[depth], level_offset = _read_level(file.table, level_offset)
    return definitions


def _read_level(content: bytes, offset: int) -> tuple[ListLevel, int]:
    """Also returns the offset after the level."""
    start, format_code = unpack_from("<iB", content, offset)
    offset += _LEVEL_BYTES + content[offset + 24] + content[offset + 25]
    end = offset + 2 + 2 * read_integer(content, offset, 2)
    template = content[offset + 2 : end].decode("utf-16-le", "replace").translate(_PLACEHOLDERS)
    return ListLevel(start, _NUMBER_FORMATS.get(format_code, "decimal"), template), end


def _read_instances(content: bytes, definitions: dict[int, dict[int, ListLevel]]) -> list[_Instance]:
    count = read_integer(content, 0, 4) if content else 0
    data_offset = 4 + count * _OVERRIDE_BYTES
    instances = []
    for offset in range(4, data_offset, _OVERRIDE_BYTES):
        list_id = read_integer(content, offset, 4)
        instance = _Instance(list_id, dict(definitions.get(list_id, {})), set())
        data_offset += 4
        for _ in range(content[offset + 12]):
            start, flags = unpack_from("<iI", content, data_offset)
            depth, has_start, has_level = flags & 0xF, flags & 0x10, flags & 0x20
            data_offset += 8
            if has_level:
                instance.levels[depth], data_offset = _read_level(content, data_offset)
            elif has_start and depth in instance.levels:
                instance.levels[depth] = instance.levels[depth]._replace(start=start)
            if has_start:
                instance.restarted_depths.add(depth)
        instances.append(instance)
    return instances
