"""An item's text without layout characters, with a mapping from its offsets to those of the source text."""

import re
from bisect import bisect_right
from dataclasses import dataclass

from streamer.schema.envelope import Span

OffsetRange = tuple[int, int]  # [start, end)

_WHITESPACE = re.compile(r"[\s|]+")
_PLAIN = re.compile(r"[^\s|a-z]++")
_LOWER_CASE = re.compile("[a-z]+")
_ENDS_WITH_PREFIX = re.compile(r"(?<![A-Z\d])(?:0{1,2}|F|(?:0|F)?(?:DJ|[GCDZTKLYSJ])|CRH?)$")
_TOKEN_START = re.compile(r"CR[H\d]|NULL|(?:0?DJ|0?[GCDZTKLYS]|0J)\d|20\d\d年|\d{1,2}月\d")
_SUB_ITEM = re.compile(r"(\d{1,2})([.、])(?=20\d\d年|\d{1,2}月|\D)")
_MID_DATE = re.compile(r"(?:[年月日至]|(?<![A-Z\d/]))\d$")
_ITEM_NUMBER_CHARACTERS = 4
_SUB_ITEM_LOOKBACK_CHARACTERS = 2000  # the maximum distance to the previous sub-item


@dataclass(slots=True)
class Passage:
    text: str
    _text_offsets: list[int]  # the start of each contiguous segment in `text`
    _source_offsets: list[int]  # the start of the same segment in the source text

    def get_source_span(self, start: int, end: int) -> Span:
        """Returns the offsets of `text[start:end]` in the source text."""
        if len(self._source_offsets) == 1:
            return [self._source_offsets[0] + start, self._source_offsets[0] + end]
        return [self._get_source_offset(start), self._get_source_offset(end - 1) + 1]

    def _get_source_offset(self, offset: int) -> int:
        index = bisect_right(self._text_offsets, offset) - 1
        return self._source_offsets[index] + offset - self._text_offsets[index]


def join_passages(passages: list[Passage]) -> Passage:
    text, text_offsets, source_offsets = "", [], []
    for passage in passages:
        text_offsets += [len(text) + offset for offset in passage._text_offsets]
        source_offsets += passage._source_offsets
        text += passage.text
    return Passage(text, text_offsets, source_offsets)


def build_passage(normalized_text: str, spans: list[OffsetRange]) -> Passage:
    """Concatenates `spans` and removes whitespace, except where it is the only separator of two codes."""
    if len(spans) == 1 and _PLAIN.fullmatch(normalized_text, *spans[0]):
        return Passage(normalized_text[slice(*spans[0])], [0], [spans[0][0]])
    segments: list[str] = []
    text_offsets, source_offsets, length, tail, whitespace = [], [], 0, "", ""
    for start, end in spans:
        position = min(start, _ITEM_NUMBER_CHARACTERS)
        offset = start - position  # of `text`, which includes the item's number for `_is_code_separator`
        text = _LOWER_CASE.sub(_convert_to_upper_case, normalized_text[offset:end])
        separators = [match.span() for match in _WHITESPACE.finditer(text, position)]
        for segment_end, next_start in [*separators, (len(text), len(text))]:
            if segment := text[position:segment_end]:
                if tail and _is_code_separator(tail, whitespace, text, position):
                    segments.append(" ")
                    length, tail = length + 1, ""
                segments.append(segment)
                text_offsets.append(length)
                source_offsets.append(offset + position)
                length, tail = length + len(segment), (tail + segment)[-24:]
            position, whitespace = next_start, text[segment_end:next_start] or " "
    return Passage("".join(segments), text_offsets, source_offsets)


def _convert_to_upper_case(letters: re.Match[str]) -> str:
    return letters[0].upper()


def _is_code_separator(preceding_text: str, whitespace: str, text: str, position: int) -> bool:
    pair = preceding_text[-1] + text[position]
    if not (pair.isascii() and pair.isalnum()) or _ENDS_WITH_PREFIX.search(preceding_text):
        return False
    if whitespace.strip("\n"):
        return True
    # A line break alone is a wrap inside a token, unless the next line starts with a complete token.
    if not preceding_text[-1].isdigit() or _MID_DATE.search(preceding_text):
        return False
    if sub_item := _SUB_ITEM.match(text, position):
        previous = re.compile(rf"(?<![A-Z\d.]){int(sub_item[1]) - 1}[{sub_item[2]}]")
        return bool(previous.search(text, max(0, position - _SUB_ITEM_LOOKBACK_CHARACTERS), position))
    return bool(_TOKEN_START.match(text, position))
