"""Splits a report into sentences, and packs them into passages for the tagger."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from streamer.text.normalization import normalize_characters

Span = tuple[int, int]
PASSAGE_CHARACTERS = 254
_MIN_WRAPPED_LINE_CHARACTERS = 20  # a shorter line without final punctuation is a heading
_SENTENCE_END = re.compile(
    r"[。!?]+[”’\"')\]」』]*"
    r"|(?<=[\u4e00-\u9fff)\]%])(?<![一二三四五六七八九十])\.(?![0-9A-Za-z.])"  # technical writing's full stop
    r"|(?<=[a-z]{3})\.(?= [A-Z])"
    r"|(?P<line>\n\s*)"
)
_NON_WHITESPACE = re.compile(r"\S+")
_CLAUSE_DELIMITERS = (";", ":", ",", "、")


@dataclass(frozen=True)
class ReportDocument:
    """Spans index `text`, which is normalized and has no whitespace, so line breaks split no word."""

    text: str
    sentences: list[Span]
    offsets: NDArray[np.int64]  # of each character of `text` in the original report

    def get_original_span(self, start: int, end: int) -> Span:
        return int(self.offsets[start]), int(self.offsets[end - 1]) + 1

    def get_sentence_texts(self) -> list[str]:
        return [self.text[start:end] for start, end in self.sentences]

    def pack_passages(self) -> list[Span]:
        packed: list[Span] = []
        for start, end in self.sentences:
            if packed and end - packed[-1][0] <= PASSAGE_CHARACTERS:
                start = packed.pop()[0]
            packed.append((start, end))
        return packed


def split_document(report: str) -> ReportDocument:
    normalized = normalize_characters(report)
    runs = list(_NON_WHITESPACE.finditer(normalized))
    text = "".join(run[0] for run in runs)
    offsets = np.fromiter((offset for run in runs for offset in range(*run.span())), np.int64, len(text))
    sentences: list[Span] = []
    start = 0
    for end in offsets.searchsorted([*_find_sentence_ends(normalized, report), len(normalized)]).tolist():
        while start < end:
            split_offset = end if end - start <= PASSAGE_CHARACTERS else _find_last_delimiter(text, start)
            sentences.append((start, split_offset))
            start = split_offset
    return ReportDocument(text, sentences, offsets)


def is_heading(sentence: str) -> bool:
    return len(sentence) < _MIN_WRAPPED_LINE_CHARACTERS and sentence[-1].isalnum()


def _find_sentence_ends(normalized: str, report: str) -> Iterator[int]:
    line_start = 0
    for end in _SENTENCE_END.finditer(normalized):
        if end["line"]:
            line, line_start = normalized[line_start : end.start()].strip(), end.end()
            is_new_paragraph = report[slice(*end.span())].replace("\r\n", "\n") != "\n"  # or an indent
            if len(line) >= _MIN_WRAPPED_LINE_CHARACTERS and line[-1] not in ":;." and not is_new_paragraph:
                continue
        yield end.end()


def _find_last_delimiter(text: str, start: int) -> int:
    limit = start + PASSAGE_CHARACTERS
    offsets = (
        text.rfind(delimiter, start + PASSAGE_CHARACTERS // 2, limit) + 1 for delimiter in _CLAUSE_DELIMITERS
    )
    return next(filter(None, offsets), limit)
