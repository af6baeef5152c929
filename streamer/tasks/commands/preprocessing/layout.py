"""Determines a command's structure: the fields of its form, and the location of each item."""

import re
from dataclasses import dataclass

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.header import find_second_header, parse_form
from streamer.tasks.commands.preprocessing.items import ItemLocation, split_items
from streamer.tasks.commands.preprocessing.passage import OffsetRange
from streamer.tasks.commands.schema import Header
from streamer.text.normalization import normalize_characters

# Normalization would turn a tab into a space, and a circled item number into a digit.
_STRUCTURAL_CHARACTER = re.compile(r"(\t|[①-⑨](?![道号]))")


@dataclass(slots=True)
class DocumentLayout:
    source_text: str
    text: str  # normalized, with `|` for a tab and spaces for labelled rows; offsets are preserved
    header: Header  # `date` is the unparsed text
    body_start: int
    items: list[ItemLocation]

    def is_whole_command(self) -> bool:
        """Whether the text is too much for one training example. A list under a heading is not."""
        numbers = {item.number for item in self.items}
        is_form = bool(self.header) or "|" in self.text
        return is_form and len(numbers) > 1 and None not in numbers and not self.items[0].heading_spans

    def join_source_text(self, items: list[ItemLocation]) -> str:
        """Returns `items` as written, in one text that has each of their headings once."""
        spans = sorted({span for item in items for span in (*item.heading_spans, item.span)})
        return "\n".join(map(self._get_source_text, spans))

    def _get_source_text(self, span: OffsetRange) -> str:
        pairs = zip(self.source_text[slice(*span)], self.text[slice(*span)], strict=True)
        return "".join(" " if normalized == " " else source for source, normalized in pairs).strip("| \t\r\n")


def parse_layout(source_text: str) -> DocumentLayout:
    segments = _STRUCTURAL_CHARACTER.split(source_text)
    segments[::2] = map(normalize_characters, segments[::2])
    text = "".join(segments).replace("\t", "|")
    form = parse_form(text)
    if form.row_spans:
        characters = list(text)
        for start, end in form.row_spans:
            characters[start:end] = " " * (end - start)
        text = "".join(characters)
    items = split_items(text, form.body_start, form.heading_spans)
    if offset := find_second_header(text, form.body_start):
        detail = "the text has a second header; send each command separately"
        for item in items:
            if item.span[1] > offset:
                item.review_reasons.append(ReviewReason(ReviewCode.AMBIGUOUS_NUMBERING, detail))
    return DocumentLayout(source_text, text, form.fields, form.body_start, items)
