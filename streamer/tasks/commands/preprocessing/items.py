"""Splits a command's body into items, each with the headings that govern it."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import pairwise

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing import headings
from streamer.tasks.commands.preprocessing.headings import IntroductionRole
from streamer.tasks.commands.preprocessing.numbering import Marker, find_markers, select_siblings
from streamer.tasks.commands.preprocessing.passage import OffsetRange

# Headings are repeated for each item, so these limits keep the total time linear.
MAX_HEADING_CHARACTERS = 300
MAX_LIST_DEPTH = 5
_MAX_ITEM_PREFIX_CHARACTERS = 200  # the part of an item that determines whether it depends on another

_CONTENT = re.compile(r"[^\s|]")
_BLANK_CHARACTERS = " \n|"
_SENTENCE_BOUNDARY = re.compile(r"[。;]|:[ |]{0,20}\n")
_LINE_BOUNDARY = re.compile(r"[。;]|(?<=[^,、\s])[ |]{0,20}\n")
_DIGIT = re.compile(r"\d")
_LEADING_HEADING = re.compile(r"[^。;]{0,150}?(?:下[列述]|以下)[^。;:]{0,30}:")

type _Headings = tuple[OffsetRange, ...]  # outermost first


@dataclass(slots=True)
class ItemLocation:
    number: int | None  # in the outermost list
    span: OffsetRange
    heading_spans: _Headings = ()
    review_reasons: list[ReviewReason] = field(default_factory=list)


def split_items(text: str, start: int, heading_spans: _Headings = ()) -> list[ItemLocation]:
    """Splits `text[start:]`, all of which `heading_spans` govern."""
    splitter = _ItemSplitter(text, find_markers(text, start))
    splitter.split_block(start, len(text), None, heading_spans, 0)
    items = splitter.items
    if len(items) > 1 and (offset := headings.find_closing_directive(text, items[0].span[1], len(text))):
        reason = ReviewReason(ReviewCode.UNREAD_HEADING, "a later clause refers to this item")
        for item in items:
            if item.span[1] <= offset:
                item.review_reasons.append(reason)
    return items


class _ItemSplitter:
    def __init__(self, text: str, markers: list[Marker]) -> None:
        self.items: list[ItemLocation] = []
        self._text, self._markers = text, markers
        self._marker_starts = [marker.start for marker in markers]

    def split_block(self, start: int, end: int, number: int | None, outer: _Headings, depth: int) -> None:
        """Adds the items of `text[start:end]`, which is an optional introduction and an optional list."""
        siblings = self._find_siblings(start, end)
        if not siblings or depth == MAX_LIST_DEPTH:
            self._add_unnumbered_block(start, end, number, outer)
            if siblings:
                self.items[-1].review_reasons.append(ReviewReason(ReviewCode.AMBIGUOUS_NUMBERING))
            return
        ends = [*(marker.start for marker in siblings[1:]), end]
        prefixes = [
            self._get_plain_text(marker.end, min(item_end, marker.end + _MAX_ITEM_PREFIX_CHARACTERS))
            for marker, item_end in zip(siblings, ends, strict=True)
        ]
        is_table = siblings[0].style == "cell"  # a row is always an item of its own
        has_details = not is_table and any(map(headings.is_detail, prefixes))
        first_index = len(self.items)
        governing = self._read_introduction(start, siblings[0].start, number, outer, has_details=has_details)
        if governing is None:
            self._add_item(start, end, number, outer)
            return
        # A later heading replaces the innermost heading of this list.
        shared = governing[:-1] if len(governing) > len(outer) else outer
        for index, (marker, item_end, prefix) in enumerate(zip(siblings, ends, prefixes, strict=True)):
            heading_start = self._find_final_heading(marker.end, item_end) if item_end < end else None
            content_end, item_index = heading_start or item_end, len(self.items)
            previous = self.items[-1] if item_index > first_index else None
            has_reference = bool(previous) and not is_table and headings.has_back_reference(prefix)
            is_dependent = has_reference or (
                not is_table
                and (headings.is_detail(prefix) or headings.is_remark(prefix, has_details=has_details))
            )
            if previous and is_dependent and previous.heading_spans == governing:
                previous.span = previous.span[0], content_end
                if headings.has_list_reference(prefix):
                    self._join_last_items(first_index)
            else:
                item_number = number if depth else marker.number or index + 1
                self.split_block(marker.end, content_end, item_number, governing, depth + 1)
                # In both cases, it is uncertain whether the preceding item's heading governs this item.
                follows_heading = previous and len(previous.heading_spans) > len(governing)
                if has_reference or (marker.has_ambiguous_level and follows_heading):
                    for item in self.items[item_index:]:
                        if item.heading_spans == governing:
                            item.review_reasons.append(ReviewReason(ReviewCode.AMBIGUOUS_NUMBERING))
            if heading_start:
                governing = (*shared, (heading_start, item_end))
        if len(self.items) == first_index or not prefixes[-1]:  # the text may be truncated
            self.items.append(ItemLocation(number, (siblings[-1].start, end), governing))

    def _join_last_items(self, first_index: int) -> None:
        """Joins the last item with the items before it, from `first_index` on, that have its headings."""
        items = self.items
        while len(items) > first_index + 1 and items[-2].heading_spans == items[-1].heading_spans:
            last = items.pop()
            items[-1].span = items[-1].span[0], last.span[1]
            items[-1].review_reasons += last.review_reasons

    def _find_siblings(self, start: int, end: int) -> list[Marker]:
        first, last = bisect_left(self._marker_starts, start), bisect_left(self._marker_starts, end)
        if first == last:
            return []
        markers = self._markers[first:last]
        previous_ends = {marker.start: previous.end for previous, marker in pairwise(markers)}
        return select_siblings(
            markers,
            lambda marker: self._find_final_heading(previous_ends[marker.start], marker.start) is not None,
        )

    def _read_introduction(
        self, start: int, end: int, number: int | None, outer: _Headings, *, has_details: bool
    ) -> _Headings | None:
        """Returns the headings of the list that starts at `end`, or None if the list must not be split."""
        if not (text := self._get_plain_text(start, end)):
            return outer
        if heading_start := self._find_final_heading(start, end, _SENTENCE_BOUNDARY):
            leading_text = self._get_plain_text(start, heading_start)
            if headings.classify_introduction(leading_text, has_details=False) is IntroductionRole.HEADING:
                if not has_details:
                    return (*outer, (start, heading_start), (heading_start, end))
            elif not has_details or headings.FORWARD_REFERENCE.search(self._text, heading_start, end):
                self._add_item(start, heading_start, number, outer)
                return (*outer, (heading_start, end))
        match headings.classify_introduction(text, has_details=has_details):
            case IntroductionRole.HEADING:
                return (*outer, (start, end))
            case IntroductionRole.SEPARATE_ORDER:
                self._add_item(start, end, number, outer)
                return outer
            case IntroductionRole.PARENT_ORDER:
                return None

    def _find_final_heading(
        self, start: int, end: int, boundary: re.Pattern[str] = _LINE_BOUNDARY
    ) -> int | None:
        """Returns the offset of a heading that ends `text[start:end]` and follows other content."""
        text = self._text
        end = start + len(text[start:end].rstrip(_BLANK_CHARACTERS))
        window_start = max(start, end - MAX_HEADING_CHARACTERS)
        offsets = [match.end() for match in boundary.finditer(text, window_start, end - 1)]
        # An unpunctuated line without a value is the start of a wrapped heading.
        while (
            boundary is _LINE_BOUNDARY
            and len(offsets) > 1
            and text[offsets[-1] - 1] == "\n"
            and not _DIGIT.search(text, *offsets[-2:])
        ):
            offsets.pop()
        if not offsets or not _CONTENT.search(text, start, offsets[-1]):
            return None
        return offsets[-1] if headings.is_section_heading(self._get_plain_text(offsets[-1], end)) else None

    def _add_unnumbered_block(self, start: int, end: int, number: int | None, outer: _Headings) -> None:
        """Separates a leading heading such as 下列限速取消:, so that it is checked like that of a list."""
        match = self._text.find("下", start, end) >= 0 and _LEADING_HEADING.match(self._text, start, end)
        if (
            match
            and headings.FORWARD_REFERENCE.search(match[0])
            and _CONTENT.search(self._text, match.end(), end)
        ):
            start, outer = match.end(), (*outer, match.span())
        self._add_item(start, end, number, outer)

    def _add_item(self, start: int, end: int, number: int | None, heading_spans: _Headings) -> None:
        if _CONTENT.search(self._text, start, end):
            self.items.append(ItemLocation(number, (start, end), heading_spans))

    def _get_plain_text(self, start: int, end: int) -> str:
        return headings.remove_layout(self._text[start:end])
