"""Marks content that a person sees but a reader cannot convert to text.

A reader puts a marker into the text, at the position of the content. The marker then follows the text through
every layout decision, and becomes an error row if the text becomes a message.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from streamer.formats.readers.rows import build_error, build_message
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source


class Unread(StrEnum):
    """The values are noncharacters, which Unicode reserves for a program's internal use."""

    PICTURE = "\ufdd0"
    EQUATION = "\ufdd1"
    TRAILING_DATA = "\ufdd2"
    OBJECT = "\ufdd3"
    ALT_CHUNK = "\ufdd4"
    FIELD = "\ufdd5"
    CHARACTER = "\ufdd6"
    FORMULA = "\ufdd7"
    ERROR_VALUE = "\ufdd8"
    CONDITIONAL_STRIKE = "\ufdd9"
    DISTANT_CELL = "\ufdda"


_DESCRIPTIONS = {
    Unread.PICTURE: "a picture or chart (if it shows text, type that text)",
    Unread.EQUATION: "an equation (type it as text)",
    Unread.TRAILING_DATA: "RTF data after the end of the document (save each document as its own file)",
    Unread.OBJECT: "an embedded object (paste its content as text)",
    Unread.ALT_CHUNK: "embedded HTML or another altChunk (open the file in Word or WPS and save it again)",
    Unread.FIELD: "a field or form control with no stored text (type its value)",
    Unread.CHARACTER: "a symbol or character that cannot be decoded (type it again)",
    Unread.FORMULA: "a formula with no cached value (open the file in Excel or WPS and save it again)",
    Unread.ERROR_VALUE: "a cell with an error value such as #N/A (correct the formula)",
    Unread.CONDITIONAL_STRIKE: "a cell that conditional formatting may strike through (remove that rule)",
    Unread.DISTANT_CELL: "a cell beyond column 1,024 (move it left)",
}
# These stand beside the text, which is still worth a record. Every other marker is a gap in the text.
_ACCOMPANYING = {Unread.PICTURE, Unread.EQUATION, Unread.TRAILING_DATA}
_MARKER = re.compile(f"[{''.join(Unread)}]")


def has_marker(text: str) -> bool:
    return _MARKER.search(text) is not None


def remove_markers(text: str) -> str:
    return _MARKER.sub("", text)


def build_messages(fields: dict[str, Any], source: Source) -> Iterator[InputMessage]:
    """Yields the message of `fields`, an error row for its markers, or both."""
    marked = {name: value for name, value in fields.items() if isinstance(value, str) and has_marker(value)}
    if not marked:
        yield build_message(fields, source)
        return
    markers = sorted({Unread(marker) for value in marked.values() for marker in _MARKER.findall(value)})
    fields = fields | {name: remove_markers(value).strip() for name, value in marked.items()}
    if _ACCOMPANYING.issuperset(markers) and fields.get("text"):
        yield build_message(fields, source)
    descriptions = "; ".join(_DESCRIPTIONS[marker] for marker in markers)
    yield build_error("unread_content", f"cannot read {descriptions}", source)
