"""Parses dates, date ranges and date lists, relative to the command's issue date."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta

from streamer.schema.review_reasons import ReviewCode, ReviewReason

MAX_RANGE_DAYS = 366
MAX_PAST_DAYS = 60
MAX_FUTURE_DAYS = 240

_RELATIVE_DAY_OFFSETS = {"即日": 0, "今日": 0, "本日": 0, "今天": 0, "今晚": 0, "明日": 1, "明天": 1}
_NUMERIC = r"20\d\d[-/.]\d{1,2}[-/.]\d{1,2}(?![\d/次])"  # 2011/4/1次 is a train
_MONTH = r"(?:\d{4}年|\d\d年(?=\d{1,2}月))?\d{1,2}月"
_DAY = r"\d{1,2}(?!\d)"
_SEPARATOR = r"(?:起?(?:至|到|-{1,2}|~)|[、,及和])"
_BARE_DAYS = rf"(?:{_SEPARATOR}{_DAY}){{0,31}}"
_WITH_MONTH = rf"{_MONTH}{_DAY}(?:{_BARE_DAYS}[日号]|(?![:时点]))"
_WITHOUT_MONTH = rf"{_DAY}{_BARE_DAYS}日(?!内)"
_DATE_TERM = rf"(?:{_NUMERIC}|{_WITH_MONTH}|{_WITHOUT_MONTH}|{'|'.join(_RELATIVE_DAY_OFFSETS)})"
DATES_PATTERN = rf"(?<!\d){_DATE_TERM}(?:{_SEPARATOR}{_DATE_TERM}){{0,100}}"

_DATE_COMPONENTS = re.compile(
    rf"(?P<separator>{_SEPARATOR})?(?:(?P<relative>{'|'.join(_RELATIVE_DAY_OFFSETS)})"
    r"|(?:(?P<year>\d{4}|\d\d(?=年))[-/.年])?(?:(?P<month>\d{1,2})(?(year)[-/.月]|月))?(?P<day>\d{1,2})[日号]?)"
)


@dataclass
class ParsedDates:
    days: list[date] = field(default_factory=list)
    review_reasons: list[ReviewReason] = field(default_factory=list)

    def add_impossible_date(self, detail: str) -> None:
        self.review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_DATE, detail))


def parse_dates(text: str, issued_on: date | None, *, alternate: bool = False) -> ParsedDates:
    """`alternate` keeps every second day of a range (隔日)."""
    result = ParsedDates()
    previous: date | None = None
    for match in _DATE_COMPONENTS.finditer(text):
        day = _resolve_date(match, previous, issued_on)
        if day is None:
            if issued_on is None and previous is None and not match["year"]:
                detail = f"{text} needs the day of issue; send issued_at"
                result.review_reasons.append(ReviewReason(ReviewCode.INCOMPLETE_DATE, detail))
            else:
                result.add_impossible_date(f"{text} names a day that does not exist")
            return result
        if previous and match["separator"] and match["separator"] not in "、,及和":
            _extend_range(result, previous, day, text, 2 if alternate else 1)
        else:
            if previous and day < previous:
                result.add_impossible_date(f"the days in {text} are out of order")
            result.days.append(day)
        if previous and not match["month"] and not match["relative"] and day.month != previous.month:
            result.add_impossible_date(f"{text} runs backwards, or leaves out a month")
        previous = day
    return result


def check_date_distance(days: list[date], issued_on: date | None) -> list[ReviewReason]:
    if not days or issued_on is None:
        return []
    if -MAX_PAST_DAYS <= (min(days) - issued_on).days <= MAX_FUTURE_DAYS:
        return []
    return [ReviewReason(ReviewCode.DISTANT_DATE, f"{min(days)} is far from the day of issue, {issued_on}")]


def _extend_range(result: ParsedDates, first: date, last: date, text: str, step_days: int) -> None:
    length_days = (last - first).days
    if length_days < 0:
        result.add_impossible_date(f"{text} runs backwards")
    elif length_days >= MAX_RANGE_DAYS:
        result.add_impossible_date(f"{text} is longer than a year; only its ends are given")
    else:
        result.days.extend(
            first + timedelta(offset) for offset in range(step_days, length_days + 1, step_days)
        )
        return
    result.days.append(last)


def _resolve_date(match: re.Match[str], previous: date | None, issued_on: date | None) -> date | None:
    if match["relative"]:
        return issued_on and issued_on + timedelta(_RELATIVE_DAY_OFFSETS[match["relative"]])
    day, reference_date = int(match["day"]), previous or issued_on
    if match["year"] and match["month"]:
        year = int(match["year"]) + (2000 if len(match["year"]) == 2 else 0)
        return _build_valid_date(year, int(match["month"]), day) if 1900 < year < 3000 else None
    if reference_date is None:
        return None
    if match["month"]:
        month = int(match["month"])
        # Select the year before validating the day, so that 2月29日 never resolves to another, leap year.
        year = min(
            (reference_date.year + shift for shift in (0, 1, -1)),
            key=lambda year: abs(
                (year - reference_date.year) * 12
                + month
                - reference_date.month
                + (day - reference_date.day) / 31
            ),
        )
        if previous and (month, day) >= (previous.month, previous.day):
            year = previous.year
        return _build_valid_date(year, month, day)
    if previous:
        shift = int(day < previous.day)
    else:
        shift = min((0, 1, -1), key=lambda shift: abs(shift * 30.5 + day - reference_date.day))
    year, month = divmod(reference_date.year * 12 + reference_date.month - 1 + shift, 12)
    return _build_valid_date(year, month + 1, day)


def _build_valid_date(year: int, month: int, day: int) -> date | None:
    with suppress(ValueError):
        return date(year, month, day)
    return None
