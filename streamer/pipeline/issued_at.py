"""When a message was issued: the day that completes a command's dates, and the time that orders reports."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

from streamer.pipeline.aliases import OTHER_ISSUE_TIMES, UNKNOWN_ITEMS, Fields, is_empty
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.text.date_formats import CHINA as CHINA
from streamer.text.date_formats import EPOCH, FORMAT_ADVICE, parse_time

_UNUSABLE_WARNING = ReviewReason(ReviewCode.BAD_ISSUED_AT, f"the value was ignored; {FORMAT_ADVICE}")
_TIME_KEY = re.compile(r"(?i:date|time|day|stamp|created|(?:^|[_-])(?:ts|at|on)$)|At$|[日时期]")
_YEAR_FIRST = re.compile(r"\d{4} ?[年/.-] ?\d\d? ?[月/.-] ?\d\d?(?!\d)")
_YEAR_LAST = re.compile(r"\d\d?[/.-]\d\d?[/.-]\d{4}(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
# The usual forms, whose `reported_at` is a slice of the value.
_CHINA_ISO = re.compile(
    r"20\d\d-\d\d-\d\d(?:[T ]((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(\.\d{3})?(?:\+08:00)?)?", re.ASCII
)


@dataclass(slots=True)
class IssueTime:
    issued_on: date | None = None
    received_on: date | None = (
        None  # the fallback if neither `issued_on` nor the document's header gives a day
    )
    reported_at: str | None = None
    other_days: tuple[date, ...] = ()  # from other keys that may be the day of issue
    warning: ReviewReason | None = None  # set if `issued_at` is unusable
    issued_at: str | None = None  # `reported_at`, unless that comes from the Kafka timestamp


def read_issue_time(fields: Fields, timestamp: int | None) -> IssueTime:
    """Never raises: an unusable `issued_at` gives a `warning`, and no day at all."""
    received_on = get_timestamp_day(timestamp)
    value = fields.get("issued_at")
    issue_time = IssueTime(None, received_on) if is_empty(value) else _read_value(value, received_on)
    if OTHER_ISSUE_TIMES in fields or UNKNOWN_ITEMS in fields:
        _compare_other_keys(issue_time, fields, received_on)
    issue_time.issued_at = issue_time.reported_at
    if issue_time.reported_at is None and timestamp and received_on:
        issue_time.reported_at = f"{_format_second(timestamp // 1000)}.{timestamp % 1000:03}+08:00"
    return issue_time


def is_time_key(key: str) -> bool:
    """Whether an unrecognised key's name suggests a date or a time."""
    return bool(_TIME_KEY.search(key))


def find_possible_days(key: str, value: object) -> list[date]:
    """The days that the value of an unrecognised key could name."""
    if type(value) not in (str, int, float):
        return []
    text = str(value)[:100].strip()
    if text.replace(".", "", 1).isdecimal() and not is_time_key(key):
        return []  # a serial number can look like an epoch value
    leading_date = _YEAR_FIRST.match(text)
    if parsed := parse_time(value) or (leading_date and parse_time(leading_date[0])):
        return [parsed.day]
    if (is_time_key(key) or _YEAR_LAST.match(text)) and (year := _YEAR.search(text)):
        return [date(int(year[0]), 1, 1), date(int(year[0]), 12, 31)]  # only the year is certain
    return []


def get_timestamp_day(milliseconds: int | None) -> date | None:
    """None for a Kafka timestamp that is unset, or plainly not in milliseconds since 1970."""
    if milliseconds is None or not 10**11 <= milliseconds < 7 * 10**12:  # 1973 to 2191
        return None
    return _get_day_of_hour(milliseconds // 3_600_000)


def _read_value(value: object, received_on: date | None) -> IssueTime:
    if type(value) is str and (match := _CHINA_ISO.fullmatch(value)):
        try:
            day = date.fromisoformat(value[:10])
        except ValueError:
            return IssueTime(warning=_UNUSABLE_WARNING)
        return IssueTime(day, received_on, match[1] and f"{value[:10]}T{match[1]}{match[2] or '.000'}+08:00")
    if (parsed := parse_time(value, received_on)) is None:
        return IssueTime(warning=_UNUSABLE_WARNING)
    reported_at = parsed.date_time.isoformat(timespec="milliseconds") if parsed.date_time else None
    if parsed.is_year_inferred:  # a header's date includes the year, so it takes precedence
        return IssueTime(None, parsed.day, reported_at)
    return IssueTime(parsed.day, received_on, reported_at)


def _compare_other_keys(issue_time: IssueTime, fields: Fields, received_on: date | None) -> None:
    days = set()
    for value in fields.get(OTHER_ISSUE_TIMES, ()):
        other = _read_value(value, received_on)
        day = other.issued_on or other.received_on
        days.update([day] if day else find_possible_days("date", value))
        if other.reported_at and not issue_time.reported_at and day == issue_time.issued_on:
            issue_time.reported_at = other.reported_at
    if issue_time.issued_on is None:
        days.update(day for item in fields.get(UNKNOWN_ITEMS, ()) for day in find_possible_days(*item))
    days.discard(issue_time.issued_on)
    # Dates resolve monotonically, so the two extremes stand for every day between them.
    issue_time.other_days = tuple(sorted({min(days), max(days)})) if days else ()


@lru_cache(maxsize=256)
def _get_day_of_hour(hours: int) -> date:
    return (EPOCH + timedelta(hours=hours)).date()


@lru_cache(maxsize=256)  # the timestamps of a batch share a few seconds
def _format_second(seconds: int) -> str:
    return (EPOCH + timedelta(seconds=seconds)).isoformat()[:19]
