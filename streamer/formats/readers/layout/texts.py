"""Decides whether several lines are one text, and converts such lines to messages."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from streamer.formats.readers.context import FileContext
from streamer.formats.readers.layout.forms import Line
from streamer.formats.readers.layout.headers import HEADER_SEARCH_ROWS, TableHeader
from streamer.formats.readers.layout.headings import has_number, has_title
from streamer.formats.readers.layout.wording import find_label, has_sentence_end, is_body, is_prose
from streamer.formats.readers.unread import build_messages, remove_markers
from streamer.pipeline.key_names import GENERIC_TIME_NAMES, is_key_name, normalize_name
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import Source
from streamer.text.date_formats import parse_time

_FIELD = re.compile(r"(?:^|\|)([^\s|:：]{2,12})(?:[:：]\|*|\|+) *([^|\n]{1,40})(?=\||$)")
_INLINE_LABEL = re.compile(r"[^\W\d]{2}[:：]")
_MIN_FORM_FIELD_COUNT = 4
LINE_BY_LINE_NOTICE = (
    "each line is read as a separate text. If the lines are one text, give --input-format whole. "
    "To confirm that they are separate, give --input-format lines"
)


def is_one_text(lines: Sequence[str], context: FileContext) -> bool:
    """Whether the form of `lines`, which are the first non-empty ones, shows that they belong together."""
    if len(lines) < 2 or not context.spec.title_pattern:
        return False
    if all(has_number([line], context) for line in lines[:2]):  # a list, with a number in each line
        return False
    if has_title(lines, context) or has_number(lines, context):
        return True
    if _has_form_in_each_line(lines, context):
        return False
    labels = [label for line in lines if (label := find_label(line))]
    # A label that repeats at once starts each line of a list.
    is_form = len(labels) >= max(2, len(lines) / 4) and all(
        first != second for first, second in pairwise(labels)
    )
    # Short texts can end like labels, as 轨道电路红光带原因 does, but then no line has a value.
    if is_form and any(is_prose(line) or re.search(r"[:：|\t】]", line) for line in lines):
        return True
    # One sentence that is wrapped at its commas.
    return all(line.rstrip().endswith(("，", ",", "、", "：")) for line in lines[:-1]) and has_sentence_end(
        lines[-1]
    )


def _has_form_in_each_line(lines: Sequence[str], context: FileContext) -> bool:
    """Several lines with many fields are whole texts, unless another line has the text that they describe."""
    full_count = sum(len(_INLINE_LABEL.findall(line)) >= _MIN_FORM_FIELD_COUNT for line in lines)
    return full_count > 1 and not any(context.columns.is_text_name(find_label(line) or "") for line in lines)


def is_part_of_text(header: TableHeader, other_lines: Sequence[str], context: FileContext) -> bool:
    """Whether a table with a text column belongs to the report or command in `other_lines` around it."""
    spec = context.spec
    if context.columns.text_column or not spec.title_pattern or not header.mappers:
        return False
    mapper = header.mappers[0]
    has_id = "id" in mapper.field_indexes
    if not has_id and has_number(other_lines, context):
        return True
    has_body = any(map(is_body, other_lines))
    is_titled = not has_id and has_title(other_lines, context)
    text_name = normalize_name(header.names[mapper.text_index])
    if (
        text_name == "text"
        or re.match(spec.subject_pattern, text_name)
        or any(map(is_key_name, header.names))
    ):
        return is_titled and has_body
    return has_body or (is_titled and not context.columns.find_columns("issued_at", header.names))


def read_texts(lines: Iterable[Line], source: Source, context: FileContext) -> Iterator[InputMessage]:
    """Yields one text, or one for each repetition of its form. `--input-format` overrides both."""
    if context.input_format == "lines":
        groups: Iterable[list[Line]] = ([line] for line in lines)
    else:
        groups = (
            [list(lines)] if context.input_format == "whole" else _split_at_repetitions(list(lines), context)
        )
    for index, group in enumerate(groups):
        if text := "\n".join(line.text for line in group).strip():
            number = group[0].number if index else 1
            yield from build_messages(
                {**_find_fields(group, context), "text": text}, source | {"line": number}
            )


def _split_at_repetitions(lines: list[Line], context: FileContext) -> Iterator[list[Line]]:
    """A text ends where its title, its serial number or its first labels come again."""
    filled = [(index, line.text) for index, line in enumerate(lines) if remove_markers(line.text).strip()]
    start, first_key, has_body, previous_text = 0, None, False, ""
    is_numbered = has_number([text for _, text in filled[:HEADER_SEARCH_ROWS]], context)
    for (index, text), (_, next_text) in pairwise([*filled, (0, "")]):
        key = _get_form_key(text, next_text, context)
        if index == filled[0][0]:
            first_key = key
        elif has_body and (
            (first_key and key == first_key)
            or (is_numbered and _starts_numbered_text(previous_text, text, next_text, context))
        ):
            yield lines[start:index]
            start, has_body = index, False
        if not (first_key or is_numbered):
            break
        previous_text = text
        has_body = has_body or is_prose(text) or find_label(text) is not None
    yield lines[start:]


def _starts_numbered_text(previous_line: str, line: str, next_line: str, context: FileContext) -> bool:
    """A number that a text only cites follows a colon or another number, or shares its line with words."""
    if not previous_line.rstrip(" |").endswith("。"):
        return False
    if has_title([line], context):
        return _is_number_line(next_line, context) and not line.rstrip(" |").endswith((":", "："))
    return _is_number_line(line, context) and (is_prose(next_line) or has_title([next_line], context))


def _is_number_line(line: str, context: FileContext) -> bool:
    return has_number([line], context) and bool(
        re.fullmatch(context.spec.number_pattern, re.sub(r"[\s|]", "", line))
    )


def _get_form_key(line: str, next_line: str, context: FileContext) -> str | None:
    if has_title([line], context):
        return re.sub(r"[\W\d]", "", line)
    if has_number([line], context):
        return context.spec.number_pattern
    if (label := find_label(line)) is None or is_key_name(label) or context.columns.is_text_name(label):
        return label
    # A report can name a time or a place more than once, so one repeated label is not enough.
    return (next_label := find_label(next_line)) and f"{label} {next_label}"


def _find_fields(lines: Sequence[Line], context: FileContext) -> dict[str, str]:
    """The key and the issue time of a form, from its labelled values."""
    fields: dict[str, str] = {}
    for line in lines[:50]:
        for label, value in _FIELD.findall(line.text[:200]):
            if context.spec.key_names and is_key_name(label):
                fields.setdefault("id", value.strip())
            elif (
                context.columns.has_name("issued_at", label)
                and label not in GENERIC_TIME_NAMES
                and parse_time(value)
            ):
                fields.setdefault("issued_at", value.strip())
    return fields
