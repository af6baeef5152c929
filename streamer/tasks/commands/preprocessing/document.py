"""Parses a command's text into a header and items, each with its delexicalized model inputs."""

from dataclasses import dataclass
from datetime import date

from streamer.errors import InvalidInputError
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.preprocessing.delexicalization import DelexicalizedInput
from streamer.tasks.commands.preprocessing.items import MAX_HEADING_CHARACTERS, ItemLocation
from streamer.tasks.commands.preprocessing.layout import parse_layout
from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.preprocessing.parts import split_parts
from streamer.tasks.commands.preprocessing.passage import OffsetRange, Passage, build_passage, join_passages
from streamer.tasks.commands.schema import Header
from streamer.tasks.commands.values.dates import parse_dates
from streamer.tasks.commands.values.measures import is_clock_time

MAX_PARTS = 20_000  # a daily plan has about 400


@dataclass(slots=True)
class DocumentItem:
    number: int | None
    passage: Passage
    parts: list[DelexicalizedInput]
    review_reasons: list[ReviewReason]
    heading: str = ""  # the prefix of `passage.text` that comes from the item's headings


@dataclass(slots=True)
class CommandDocument:
    header: Header | None
    date: date | None
    items: list[DocumentItem]
    review_reasons: list[ReviewReason]


def parse_document(text: str, lexer: Lexer, reference_date: date | None = None) -> CommandDocument:
    """`reference_date` completes a date in the header that has no year."""
    layout = parse_layout(text)
    items, part_count = [], 0
    headings: dict[OffsetRange, Passage] = {}
    for location in layout.items:
        for span in location.heading_spans:
            if span not in headings:
                headings[span] = _build_heading(layout.text, span)
        items.append(
            _preprocess_item(
                location, layout.text, [headings[span] for span in location.heading_spans], lexer
            )
        )
        if (part_count := part_count + len(items[-1].parts)) > MAX_PARTS:
            raise InvalidInputError(
                "too_many_items", f"a command may have {MAX_PARTS:,} items; send it in pieces"
            )
    review_reasons = [] if items else [ReviewReason(ReviewCode.NO_ACTION, "the command has no items")]
    if not (header := layout.header):
        return CommandDocument(None, None, items, review_reasons)
    parsed = parse_dates(header.pop("date", ""), reference_date)
    for day in parsed.days:
        header["date"] = day.isoformat()
    if "time" in header and not is_clock_time(header["time"]):
        review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_TIME, header.pop("time")))
    return CommandDocument(
        header, next(iter(parsed.days), None), items, review_reasons + parsed.review_reasons
    )


def _build_heading(text: str, span: OffsetRange) -> Passage:
    """Adds a colon if there is no final punctuation, so that no token extends into the item."""
    passage = build_passage(text, [span])
    if not passage.text.endswith((":", ",", "。", ";")):
        passage.text += ":"
    return passage


def _preprocess_item(item: ItemLocation, text: str, headings: list[Passage], lexer: Lexer) -> DocumentItem:
    passage, heading, review_reasons = build_passage(text, [item.span]), "", item.review_reasons
    if headings and sum(len(each.text) for each in headings) > MAX_HEADING_CHARACTERS:
        detail = f"the heading has more than {MAX_HEADING_CHARACTERS} characters, and was not applied"
        review_reasons.append(ReviewReason(ReviewCode.UNREAD_HEADING, detail))
    elif headings:
        passage, heading = join_passages([*headings, passage]), "".join(each.text for each in headings)
    parts, is_force_split = split_parts(lexer.tokenize(passage.text))
    if is_force_split:
        review_reasons.append(ReviewReason(ReviewCode.LONG_ITEM))
    return DocumentItem(item.number, passage, parts, review_reasons, heading)
