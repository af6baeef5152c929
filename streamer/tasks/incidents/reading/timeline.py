"""Resolves the dates and times of day in a report. A date holds until another is written."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from streamer.tasks.incidents.reading.lexer import CLOCK, DATE
from streamer.tasks.incidents.reading.mentions import Certainty, TaggedReport
from streamer.tasks.incidents.reading.values import DAY_MINUTES
from streamer.text.numerals import parse_numeral

_DATE, _CLOCK = re.compile(DATE), re.compile(CLOCK)
_DAYS_FROM_ISSUE = {"今": 0, "昨": -1, "前": -2}
_PLACEHOLDER_DATE = date(2001, 12, 31)  # durations need no year; this one is followed by common years
_MAX_YEARS_BACK = 8  # far enough for 29 February


class Moment(NamedTuple):
    day: date | None
    is_day_known: bool  # false if the year or month is a placeholder
    days_later: int  # 次日 and its like, since `day`
    minute: int | None  # of the day
    is_twelve_hour: bool  # spoken, with no word for the part of the day

    def get_minutes_until(self, later: Moment) -> tuple[int, int]:
        """Returns the likely and the longest duration. Both moments need a `minute`."""
        assert self.minute is not None and later.minute is not None
        days = later.days_later - self.days_later
        if self.day and later.day:
            days += (later.day - self.day).days
        minutes = days * DAY_MINUTES + later.minute - self.minute
        if minutes >= 0:
            return minutes, minutes
        minutes %= DAY_MINUTES
        return (minutes % (DAY_MINUTES // 2) if later.is_twelve_hour else minutes), minutes


def build_timeline(report: TaggedReport, issued_on: date | None) -> dict[int, Moment]:
    """Returns a moment for the start offset of each valid date and time that is in scope."""
    moments = {}
    day: date | None = None
    is_day_known, days_later = False, 0
    for quantity in report.quantities:
        if quantity.lastgroup != "time" or report.scope.get_certainty(quantity.start()) < Certainty.LIKELY:
            continue
        minute, is_twelve_hour = None, False
        if written := _DATE.match(report.text, quantity.start()):
            relative_day = written["relative_day"] or " "
            if relative_day[0] in _DAYS_FROM_ISSUE:
                day = (issued_on or _PLACEHOLDER_DATE) + timedelta(_DAYS_FROM_ISSUE[relative_day[0]])
                is_day_known, days_later = bool(issued_on), 0
            elif written["relative_day"]:
                days_later = 0 if relative_day[0] == "当" else 2 if relative_day[1:2] in ("三", "3") else 1
            else:
                has_year = bool(written["year"] or written["iso_year"])
                is_day_known = has_year or bool(issued_on) or (bool(day) and is_day_known)
                day, days_later = _resolve_date(written, day, issued_on), 0
        elif clock := _CLOCK.match(report.text, quantity.start()):
            if (minute := _parse_minute_of_day(clock)) is None:
                continue
            is_twelve_hour = "点" in clock[0] and not clock["day_part"] and minute < 13 * 60
        moments[quantity.start()] = Moment(day, is_day_known, days_later, minute, is_twelve_hour)
    return moments


def _resolve_date(written: re.Match[str], previous: date | None, issued_on: date | None) -> date | None:
    """A missing year or month is the nearest to the previous date, or else the latest up to `issued_on`."""
    year, month, day = (
        int(parse_numeral(written[name] or written[f"iso_{name}"] or "0"))
        for name in ("year", "month", "day")
    )
    reference = previous or issued_on or _PLACEHOLDER_DATE
    if year:
        year_months = [(year, month)]
    elif month:
        year_months = [(reference.year + 1 - back, month) for back in range(_MAX_YEARS_BACK)]
    else:
        indices = (12 * reference.year + reference.month - back for back in range(4))
        year_months = [(index // 12, index % 12 + 1) for index in indices]
    candidates = []
    for year_month in year_months:
        with suppress(ValueError):
            candidates.append(date(*year_month, day))
    if not (previous or year):
        candidates = [candidate for candidate in candidates if candidate <= reference]
    return min(candidates, key=lambda candidate: abs(candidate - reference), default=None)


def _parse_minute_of_day(clock: re.Match[str]) -> int | None:
    hour = int(parse_numeral(clock["hour"]))
    minute = 30 if clock["half_past"] else int(parse_numeral(clock["minute"] or clock["digits"] or "0"))
    minute *= 15 if clock["quarter"] else 1
    if hour > 24 or minute > 59:
        return None
    day_part = clock["day_part"] or ""
    if (
        (day_part.startswith(("下午", "午后", "傍晚", "晚")) and hour < 12)
        or (day_part in ("中午", "晌午") and hour < 3)
        or ("夜" in day_part and 6 < hour <= 12)
    ):
        hour += 12
    return hour * 60 + minute
