"""Expands the dates of an action: its date values, with the words that shift, extend or reduce them."""

from datetime import date, timedelta
from typing import NamedTuple

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.values.dates import MAX_RANGE_DAYS, check_date_distance, parse_dates


class DateExpression(NamedTuple):
    texts: tuple[str, ...]
    is_alternate: bool = False  # 隔日
    is_next_day: bool = False  # 次日
    duration_days: int = 0  # 停运10天
    is_overnight: bool = False  # 至次日2时
    excluded_text: str = ""  # 其中18日照常


def expand_dates(
    expression: DateExpression, issued_on: date | None, may_be_distant: bool = False
) -> tuple[list[str], list[ReviewReason]]:
    """Returns ISO dates. `may_be_distant` is for the date of a revoked command."""
    days: set[date] = set()
    review_reasons: list[ReviewReason] = []
    for text in expression.texts:
        parsed = parse_dates(text, issued_on, alternate=expression.is_alternate)
        days.update(day + timedelta(expression.is_next_day) for day in parsed.days)
        review_reasons += parsed.review_reasons
    if days and (count := expression.duration_days):
        if count > MAX_RANGE_DAYS or len(days) not in (1, count):
            detail = f"a duration of {count} days does not fit the dates {expression.texts[0]}"
            review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_DATE, detail))
        elif len(days) == 1:
            days = {min(days) + timedelta(offset) for offset in range(0, count, 1 + expression.is_alternate)}
    if days and expression.is_overnight:
        days.add(max(days) + timedelta(1))
    if days and expression.excluded_text:
        # An excluded day with no month is the one nearest to the middle of the range.
        parsed = parse_dates(expression.excluded_text, sorted(days)[len(days) // 2])
        review_reasons += parsed.review_reasons
        if not days > set(parsed.days):
            detail = f"the excepted {expression.excluded_text} is not a part of the dates"
            review_reasons.append(ReviewReason(ReviewCode.IMPOSSIBLE_DATE, detail))
        days -= set(parsed.days)
    sorted_days = sorted(days)
    if not may_be_distant:
        review_reasons += check_date_distance(sorted_days, issued_on)
    return [day.isoformat() for day in sorted_days], review_reasons
