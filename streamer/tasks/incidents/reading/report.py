"""A report in the one layout that the models read, with each character's offset in the original text."""

import re
from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase

from streamer.tasks.incidents.reading.forms import Span, find_rewrites
from streamer.text.normalization import normalize_characters

_CAPITALS = str.maketrans(ascii_lowercase, ascii_uppercase)
# Character recognition confuses 1 and 0 with letters.
_SCANNED_NUMBER = re.compile(r"(?<![A-Za-z0-9])(?:[lO]{1,3}[0-9]|[0-9]{1,6}[lO])[0-9lO]{0,6}(?![A-Za-z])")
_SCANNED_DIGITS = str.maketrans("lO", "10")
_RUN = re.compile(r"\S+")
_LABEL = re.compile(r"[\u4e00-\u9fff][^\s:,。;]{0,15} ?[:=]")
_PUNCTUATION = ",。;:、!?=|"
_UNIT = re.compile(
    r"人(?!员)|时(?![间速])|年(?!龄)|日(?!期)|位(?!置)|[名辆节台个点分月次万亿元号道米余多至到~-]|小\s?时|公里|H|MIN"
)
_WRAPPED_UNITS = ("小时", "分钟", "万元", "亿元")
_FIELD_LINE_END = re.compile(r"\S[ \t:=|][^\n,。]*\n+\Z")
_MAX_FIELD_LENGTH = 24


class NormalizedReport:
    def __init__(self, original: str) -> None:
        self.original = original
        source = "\t".join(map(normalize_characters, original.split("\t")))
        source = _SCANNED_NUMBER.sub(lambda number: number[0].translate(_SCANNED_DIGITS), source).translate(
            _CAPITALS
        )
        runs: list[str] = []
        self.offsets: list[int] = []
        for piece in _split_pieces(source):
            if isinstance(piece, str):
                if runs and runs[-1][-1] not in _PUNCTUATION:
                    runs.append(piece)
                    self.offsets.append(self.offsets[-1])
                continue
            for run in _RUN.finditer(source, *piece):
                if runs and (separator := _choose_separator(runs[-1], source, run.start())):
                    runs.append(separator)
                    self.offsets.append(max(0, run.start() - 1))
                runs.append(run[0])
                self.offsets += range(*run.span())
        self.text = "".join(runs)

    def get_original_span(self, start: int, end: int) -> Span:
        """The smallest span of the original text that contains these characters."""
        offsets = self.offsets[start:end]
        return min(offsets), max(offsets) + 1

    def get_original_text(self, start: int, end: int) -> str:
        return self.original[slice(*self.get_original_span(start, end))]


def _split_pieces(source: str) -> Iterator[Span | str]:
    offset = 0
    for rewrite in find_rewrites(source):
        yield offset, rewrite.start
        yield from rewrite.pieces
        offset = rewrite.end
    yield offset, len(source)


def _choose_separator(left: str, source: str, start: int) -> str:
    """Lines wrap inside words, so white space is removed unless it separates two fields or two values."""
    last, first = left[-1], source[start]
    starts_line = source[start - 1] == "\n"
    if last in _PUNCTUATION:
        return ";" if last in ":=" and starts_line and _LABEL.match(source, start) else ""
    if first in _PUNCTUATION or last + first in _WRAPPED_UNITS:
        return ""
    if last.isdigit() and _UNIT.match(source, start):
        return ""
    if _LABEL.match(source, start) or (last == "无" and first != "人"):
        return ";"
    if starts_line and _FIELD_LINE_END.search(source, max(0, start - _MAX_FIELD_LENGTH), start):
        return ";"
    is_number_end = last in "万亿" or (last.isascii() and last.isalnum())
    return " " if last.isdigit() or (is_number_end and first.isascii() and first.isalnum()) else ""
