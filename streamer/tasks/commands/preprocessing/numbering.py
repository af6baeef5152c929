"""Finds item numbers, and selects those that belong to the outermost list."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from streamer.text.numerals import parse_numeral

_NUMERAL = "[一二三四五六七八九十]{1,3}"
# By style. A list has one style, but its punctuation may vary.
_STYLES = {
    "cell": r"\d{1,5}(?: {0,20}\|(?=[ |]{0,20}[^\s|])|(?=[ |]{0,20}\n))",
    "decimal": r"\d\d?(?:\.\d\d?){1,2}(?:[ 、]|(?![年月日号道米吨公千时点分万小次个倍])(?=[\u4e00-\u9fff]))",
    "digit": r"\d{1,3}(?: ?[、.]|[,:](?!\d\d(?![\d年月]))| (?= {0,3}\S)(?! {0,3}[年月日号道次时分]))",
    "bracketed_digit": r"[(\[] ?\d{1,3} ?[)\]][、.]?",
    "half_bracketed_digit": r"\d{1,3}\)[、.]?",
    "numeral": rf"{_NUMERAL}(?: ?[、.,:]|是| )",
    "bracketed_numeral": rf"[(\[]?{_NUMERAL}[)\]][、.]?",
    "ordinal": rf"第(?:{_NUMERAL}|\d{{1,3}})(?:[项条][、.,: |]|[、,:])",
    "letter": r"(?:[A-Ha-h][、.)]|\([A-Ha-h]\))",
    "roman": r"[Ⅰ-Ⅻ][、.](?![Ⅰ-Ⅻ\d]{1,2}[道场、])",
    "bullet": r"[•·●○◆◇■□▪★※*]|- ",
}
_MARKER = re.compile(
    r"(?<![^\s|。;:,])(?:"
    + "|".join(f"(?P<{style}>{pattern})" for style, pattern in _STYLES.items())
    + r")|(?P<enclosed>[①-⒛㈠-㈩❶-❿])[、.]?"
)
# After these, the "item number" can be the start of a value: 1、3日 or 2、4道 or 1.5米.
_VALUE_CONTINUATION = re.compile(r"\d{1,2}(?![\d月])|\d+[号米吨]|[一二三四五六七八九十][道场、]")
_NUMBER = re.compile(rf"\d+(?!\.?\d)|{_NUMERAL}|[^\s|(\[第\d.]")
_BARE_NUMBER = re.compile(rf"(?:\d+|{_NUMERAL}) ")
_LINE_START_STYLES = ("cell", "decimal", "bullet")
_INCOMPLETE_VALUE_ENDINGS = "年月至到第-~/+("


@dataclass(slots=True)
class Marker:
    start: int
    end: int
    number: int  # 0 for a bullet
    style: str
    variant: tuple[int, str]  # the indent and the final character
    is_certain: bool  # if False, it is an item number only as part of a consecutive sequence
    has_ambiguous_level: bool = False


def find_markers(text: str, start: int) -> list[Marker]:
    markers: list[Marker] = []
    for match in _MARKER.finditer(text, start):
        offset = gap_start = match.start()
        while gap_start > start and (text[gap_start - 1] == "|" or text[gap_start - 1].isspace()):
            gap_start -= 1
        gap, previous = text[gap_start:offset], text[gap_start - 1] if gap_start > start else "。"
        style, is_line_start = str(match.lastgroup), gap_start == start or "\n" in gap
        is_cell = style == "cell" and match[0].endswith("|")
        is_value = style in ("digit", "numeral") and bool(_VALUE_CONTINUATION.match(text, match.end()))
        if (
            (previous in _INCOMPLETE_VALUE_ENDINGS and not is_cell)
            or (not is_line_start and (style in _LINE_START_STYLES or _BARE_NUMBER.fullmatch(match[0])))
            or (is_value and previous not in "。;:" and (previous in "、," or not is_line_start))
        ):
            continue
        number = 0 if style == "bullet" else _parse_number(match[0])
        if style == "enclosed":
            style = chr(ord(match[0][0]) - number + 1)  # the first character of its series, such as ①
        is_certain = (
            is_cell
            or style == "bullet"
            or (is_line_start and previous in "。;:" and not is_value and style != "cell")
            or (style == "cell" and gap_start == start)
        )
        indent = len(gap.rpartition("\n")[2]) if is_line_start else -1
        markers.append(
            Marker(
                offset,
                match.end(),
                number,
                style,
                (indent, "" if match["enclosed"] else match[0][-1]),
                is_certain,
            )
        )
    return markers


def _parse_number(marker_text: str) -> int:
    text = _NUMBER.findall(marker_text)[0]
    if text.isdecimal():
        return int(text)
    if text.isascii():
        return ord(text.upper()) - ord("A") + 1
    return int(unicodedata.numeric(text) if len(text) == 1 else parse_numeral(text))


def select_siblings(markers: list[Marker], starts_section: Callable[[Marker], bool]) -> list[Marker]:
    """Returns the markers of the outermost list. `starts_section` is true after a new heading."""
    last_offsets = {(marker.style, marker.number): marker.start for marker in markers}

    def starts_list(marker: Marker) -> bool:
        return marker.is_certain or (
            marker.number == 1 and last_offsets.get((marker.style, 2), 0) > marker.start
        )

    first = next(filter(starts_list, markers), None)
    if first is None:
        return []
    candidates = [marker for marker in markers if marker.style == first.style and marker.start > first.start]
    if first.style == "bullet":
        return [first, *(marker for marker in candidates if marker.variant[1] == first.variant[1])]
    siblings, first_child, child_number = [first], None, 0
    for marker, number_after_run in zip(candidates, _find_numbers_after_runs(candidates), strict=True):
        is_next_sibling = marker.number == siblings[-1].number + 1
        if first_child and marker.number == child_number + 1:
            is_outdented = 0 <= marker.variant[0] < first_child.variant[0]
            if is_outdented or marker.variant == siblings[-1].variant != first_child.variant:
                is_child = not is_next_sibling
            elif marker.variant == first_child.variant != siblings[-1].variant or not is_next_sibling:
                is_child = True
            else:  # the number fits both lists
                is_child = child_number == 1 or number_after_run == marker.number
                marker.has_ambiguous_level = not is_child
            if is_child:
                child_number += 1
                continue
        elif marker.number == 1 and marker.style != "cell":
            if not starts_list(marker):
                continue
            is_same_level = marker.variant[1] == first.variant[1] and marker.variant[0] <= first.variant[0]
            if not (is_same_level and starts_section(marker)):
                first_child, child_number = marker, 1
                continue
        elif not (is_next_sibling or marker.is_certain):
            continue
        siblings.append(marker)
        first_child = None
    return siblings


def _find_numbers_after_runs(markers: list[Marker]) -> list[int | None]:
    """For each marker, the number that follows its run of consecutive numbers."""
    numbers: list[int | None] = [None] * len(markers)
    for index in reversed(range(len(markers) - 1)):
        following = markers[index + 1].number
        numbers[index] = numbers[index + 1] if following == markers[index].number + 1 else following
    return numbers
