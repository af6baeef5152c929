"""Recognizes the first lines of one text, by the patterns in its task's `InputSpec`."""

import re
from collections.abc import Iterator, Sequence

from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.wording import has_sentence_end, is_prose
from streamer.formats.readers.unread import remove_markers

_HEADING_LINE_COUNT = 8
_MAX_HEADING_CHARACTERS = 200


def has_title(lines: Sequence[str], context: FileContext) -> bool:
    pattern = context.spec.title_pattern
    return bool(pattern) and any(re.fullmatch(pattern, line.replace("|", "")) for line in _get_heading(lines))


def has_number(lines: Sequence[str], context: FileContext) -> bool:
    pattern = context.spec.number_pattern
    return bool(pattern) and any(re.search(pattern, line) for line in _get_heading(lines))


def _get_heading(lines: Sequence[str]) -> Iterator[str]:
    """The first lines, up to the first sentence, without spaces."""
    for line in lines[:_HEADING_LINE_COUNT]:
        if (
            len(line) > _MAX_HEADING_CHARACTERS
            or has_sentence_end(line)
            or (is_prose(line) and "|" not in line)
        ):
            return
        yield re.sub(r"\s", "", remove_markers(line))
