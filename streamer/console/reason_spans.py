"""Finds the words of a text that each of its record's review reasons concerns."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec

from streamer.console.editing.model import normalize_written
from streamer.errors import InvalidInputError
from streamer.schema.review_reasons import ReviewCode

MAX_SEARCHED_REASONS = 200  # each one can cause a search of the whole text; later ones get stated spans only
_ITEM_SUFFIX = re.compile(r" \(item (\d{1,9})\)$")
_STATED_SPAN = re.compile(r"\bat \[(\d{1,9}), (\d{1,9})[\])]")
# A detail is English, apart from the values that it quotes.
_QUOTED_VALUE = re.compile(r"(?<![a-z`])[^\sa-z`,;]*(?:[\u4e00-\u9fff]|[A-Z]\d|\d[A-Z]|\d{4})[^\sa-z`,;]*")
_CASUALTY_FACTS = ("deaths", "serious_injuries", "slight_injuries", "injuries", "casualties", "missing")
# The endings of the names of the facts or action fields that a code concerns.
_FIELD_SUFFIXES = {
    ReviewCode.CASUALTIES_UNKNOWN.code: _CASUALTY_FACTS,
    ReviewCode.SEVERITY_UNKNOWN.code: ("injuries", "casualties"),
    ReviewCode.LOSS_UNKNOWN.code: ("loss_yuan",),
    ReviewCode.DAMAGE_UNKNOWN.code: ("damaged", "scrapped", "detached"),
    ReviewCode.DURATION_UNKNOWN.code: ("minutes",),
    ReviewCode.TRAIN_CLASS_UNKNOWN.code: ("derailed", "delay_minutes", "train"),
    ReviewCode.LINE_CLASS_UNKNOWN.code: ("interruption_minutes", "line"),
    ReviewCode.TRACKS_UNKNOWN.code: ("interruption_minutes", "track"),
    ReviewCode.IMPOSSIBLE_SPEED.code: ("speed_kmh",),
    ReviewCode.IMPOSSIBLE_POST.code: ("km_from_m", "km_to_m"),
    ReviewCode.IMPOSSIBLE_TIME.code: ("time",),
    ReviewCode.DISTANT_DATE.code: ("dates",),
    ReviewCode.AMBIGUOUS_ISSUE_DATE.code: ("dates",),
}

type _Span = tuple[int, int]


class _Action(msgspec.Struct):
    spans: dict[str, list[_Span]] = {}
    review: list[str] = []
    item: int | None = None


class _Fact(msgspec.Struct):
    name: str
    span: _Span


class _Record(msgspec.Struct):
    review: list[str] = []
    actions: list[_Action] = []
    facts: list[_Fact] = []


def locate_reasons(text: str, record: object) -> list[dict[str, Any]]:
    """Returns the `code`, `detail`, `item` and `spans` of each reason. No spans means the whole text."""
    try:
        parsed = msgspec.convert(record, _Record)
    except msgspec.ValidationError as error:
        raise InvalidInputError("invalid_request", f"`record` is invalid: {error}") from error
    normalized_text, located = normalize_written(text), []
    for index, reason in enumerate(parsed.review):
        item_match = _ITEM_SUFFIX.search(reason)
        reason, item = (reason[: item_match.start()], int(item_match[1])) if item_match else (reason, None)
        code, _, detail = reason.partition(": ")
        spans = [(int(start), int(end)) for start, end in _STATED_SPAN.findall(detail)]
        if not spans and index < MAX_SEARCHED_REASONS:
            actions = [each for each in parsed.actions if reason in each.review and item in (None, each.item)]
            spans = _infer_spans(normalized_text, code, detail, actions, parsed.facts)
        located.append({"code": code, "detail": detail, "item": item, "spans": sorted(set(spans))})
    return located


def _infer_spans(
    text: str, code: str, detail: str, actions: list[_Action], facts: list[_Fact]
) -> list[_Span]:
    action_spans = [(name, span) for each in actions for name, spans in each.spans.items() for span in spans]
    named_spans = [*action_spans, *((fact.name, fact.span) for fact in facts)]
    suffixes, subject = _FIELD_SUFFIXES.get(code, ()), detail.partition(" ")[0]
    if spans := [span for name, span in named_spans if name.endswith(suffixes) or name == subject]:
        return spans
    extent = _get_extent(span for _, span in action_spans)
    if (quoted := _QUOTED_VALUE.search(detail)) and (span := _find_nearest(text, quoted[0], extent)):
        return [span]
    return [extent] if extent else []


def _get_extent(spans: Iterable[_Span]) -> _Span | None:
    offsets = [offset for span in spans for offset in span]
    return (min(offsets), max(offsets)) if offsets else None


def _find_nearest(text: str, value: str, extent: _Span | None) -> _Span | None:
    """The parser removes spaces, and G1 must not match the start of G12."""
    boundary = r"(?!\d)" if value[-1].isdigit() else ""
    pattern = r"(?<![A-Z\d])" * value[0].isascii() + r"\s?".join(map(re.escape, value)) + boundary
    start, end = extent or (0, 0)
    spans = (match.span() for match in re.finditer(pattern, text))
    return min(spans, key=lambda span: max(start - span[1], span[0] - end, 0), default=None)
