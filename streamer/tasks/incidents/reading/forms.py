"""Rewrites tables, grouped fields and tick boxes as `label:value` pairs, and keeps the source offsets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]


class Rewrite(NamedTuple):
    start: int
    end: int
    pieces: list[Span | str]  # spans of the source, and the separators between them


_LINE = re.compile(r"[^\n]+")
_RULER = re.compile(r"[-=+|:_ \t]+")
# By priority. Only the last one cannot leave a cell empty.
_CELL_PATTERNS = {
    separator: re.compile(rf"(?:^|(?<=[{separator}])) *([^{separator}]*)") for separator in "\t|,"
} | {" ": re.compile(r"([^ ]+)")}
_MAX_LABEL_LENGTH = 16
_NOT_IN_LABEL = re.compile(r"[0-9。;:!?]")
_VALUE_CELL = re.compile(r"[0-9][0-9.,]*[^0-9]{0,3}|[无/-]")
_HARM_LABEL = re.compile(r"(?:人员)?(?:死亡?|亡|重伤?|轻伤?|受?伤|失踪)(?:人数)?(?:\(人\))?")
_FIGURE_LABEL = re.compile(r"死|亡|伤|损|辆数|中断")
_GROUP_VALUE = re.compile(r"[0-9]{1,4}|无")
# 死/重/轻:3/2/6, and a table whose line break was lost.
_FIELD_GROUP = re.compile(
    rf"((?:{_HARM_LABEL.pattern}[ \t/、-]{{1,3}}){{1,3}}{_HARM_LABEL.pattern})[)人数 \t:=]{{0,5}}"
    rf"((?:(?:{_GROUP_VALUE.pattern})[ \t/、-]{{1,3}}){{1,3}}(?:{_GROUP_VALUE.pattern}))(?![0-9])"
)
_BOXES, _TICKS = "□☐○", "☑☒■√✓✔●"
_OPTION = rf"[^\s0-9:,;。、{_BOXES}{_TICKS}]{{1,10}}"
_TICK = re.compile(f"[{_TICKS}]")
_OPTION_LIST = re.compile(rf"(?:{_OPTION})?(?:[ 、,]{{0,2}}[{_BOXES}{_TICKS}] ?(?:{_OPTION})?){{2,}}")
_UNTICKED_PREFIX = re.compile(rf"[{_BOXES}] ?{_OPTION}")
_UNTICKED_SUFFIX = re.compile(rf"{_OPTION} ?[{_BOXES}]")


def find_rewrites(text: str) -> list[Rewrite]:
    """Returns disjoint rewrites in order. `text` is normalized, but still has its tabs."""
    rewrites = [*_find_tables(text), *_find_field_groups(text), *_find_unticked_options(text)]
    disjoint: list[Rewrite] = []
    for rewrite in sorted(rewrites, key=lambda rewrite: (rewrite.start, -rewrite.end)):
        if not disjoint or rewrite.start >= disjoint[-1].end:
            disjoint.append(rewrite)
    return disjoint


def _find_tables(text: str) -> Iterator[Rewrite]:
    if "\n" not in text:
        return
    lines = [line for line in _LINE.finditer(text) if not _RULER.fullmatch(line[0])]
    index = 0
    while index < len(lines) - 1:
        header, index = lines[index], index + 1
        separator = next((each for each in _CELL_PATTERNS if each in header[0].strip(" ")), None)
        if separator is None or _NOT_IN_LABEL.search(header[0]):
            continue
        labels = _split_cells(header, separator)
        if any(end - start > _MAX_LABEL_LENGTH for start, end in labels):
            continue
        pieces: list[Span | str] = []
        while index < len(lines) and (cells := _match_row(text, labels, lines[index], separator)):
            for label, cell in zip([(0, 0), *labels][-len(cells) :], cells, strict=True):
                if cell[0] < cell[1]:
                    pieces += [label, ":", cell, ";"] if label[0] < label[1] else [cell, ";"]
            pieces[-1] = "。"
            index += 1
        if pieces:
            yield Rewrite(header.start(), lines[index - 1].end(), [";", *pieces])


def _split_cells(line: re.Match[str], separator: str) -> list[Span]:
    return [
        (start := line.start() + cell.start(1), start + len(cell[1].rstrip()))
        for cell in _CELL_PATTERNS[separator].finditer(line[0])
    ]


def _match_row(text: str, labels: list[Span], line: re.Match[str], separator: str) -> list[Span]:
    """Returns the cells of `line` if it is a row of values under `labels`, or else an empty list."""
    cells = _split_cells(line, separator)
    is_value = [bool(_VALUE_CELL.fullmatch(text, *cell)) for cell in cells]
    has_row_label = len(cells) == len(labels) + 1 and not is_value[0] and all(is_value[1:])
    if not any(is_value) or not (len(cells) == len(labels) or has_row_label):
        return []
    # `死亡 3 重伤 2` is labelled already, whatever line precedes it.
    alternates = len(cells) % 2 == 0 and not any(is_value[::2])
    has_own_labels = any(_FIGURE_LABEL.search(text, *cell) for cell in cells[::2])
    if alternates and (
        has_own_labels or not any(_FIGURE_LABEL.search(text, *label) for label in labels[1::2])
    ):
        return []
    return cells


def _find_field_groups(text: str) -> Iterator[Rewrite]:
    for group in _FIELD_GROUP.finditer(text):
        labels = [label.span() for label in _HARM_LABEL.finditer(text, *group.span(1))]
        values = [value.span() for value in _GROUP_VALUE.finditer(text, *group.span(2))]
        if len(labels) == len(values):
            pairs = ((label, ":", value, ";") for label, value in zip(labels, values, strict=True))
            yield Rewrite(*group.span(), [piece for pair in pairs for piece in pair])


def _find_unticked_options(text: str) -> Iterator[Rewrite]:
    """Without a tick, a box may be a missing glyph, so nothing is removed."""
    if not _TICK.search(text):
        return
    for options in _OPTION_LIST.finditer(text):
        pattern = _UNTICKED_SUFFIX if options[0].rstrip()[-1] in _BOXES + _TICKS else _UNTICKED_PREFIX
        for option in pattern.finditer(text, *options.span()):
            yield Rewrite(*option.span(), [])
