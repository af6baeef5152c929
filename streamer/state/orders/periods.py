"""Computes the periods in which an action holds, before any other command changes them."""

from collections.abc import Iterator
from typing import NamedTuple

from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.kinds import ENDED_KINDS, RESTRICTION_KINDS, UNLISTED_KINDS
from streamer.state.orders.times import DAY, FOREVER, HOUR, MINUTE, IssueBounds, floor_to_day, get_day_start
from streamer.tasks.commands.records.plausibility.conflicts import parse_minutes
from streamer.tasks.commands.schema import RUNNING_KINDS, Action

MAX_DAILY_WINDOWS = 366  # of a series with no last date
LATE_ORDER_TOLERANCE = 3 * HOUR  # how long after a time a command can still refer to it


class Period(NamedTuple):
    start: int
    end: int  # exclusive
    doubt: DoubtCode | None = None


def list_periods(action: Action, issue: IssueBounds, window_count: int = MAX_DAILY_WINDOWS) -> list[Period]:
    """The periods are in order and disjoint. `window_count` limits a daily series with no last date."""
    is_modifier = action["kind"] in UNLISTED_KINDS
    days = sorted(map(get_day_start, set(action.get("dates", ()))))
    periods: Iterator[Period] | list[Period]
    if not days and not issue.is_known:
        doubt = DoubtCode.ENDING_TIME_UNKNOWN if is_modifier else DoubtCode.NO_ISSUE_TIME
        return [Period(-FOREVER, FOREVER, doubt)]
    if action["kind"] == "extend_works":
        return [Period(issue.earliest, _find_extension_end(action, issue, days))]
    if action.get("daily") and ("start_time" in action or "end_time" in action):
        periods = _list_daily_windows(action, issue, days, window_count)
    else:
        periods = _list_continuous_periods(action, issue, days)
    # A Kafka timestamp can be later than the dates of an old command that is being loaded.
    not_before = issue.earliest if issue.is_stated or is_modifier else -FOREVER
    result = []
    for start, end, own_doubt in periods:
        if (start := max(start, not_before)) < end:
            result.append(Period(start, end, own_doubt))
        not_before = max(not_before, end)
    return _mark_uncertain_start(result, action, issue, days) if is_modifier else result


def _get_offset(action: Action, key: str) -> int | None:
    time = action.get(key)
    return parse_minutes(time) * MINUTE if isinstance(time, str) else None


def _list_daily_windows(
    action: Action, issue: IssueBounds, days: list[int], window_count: int
) -> Iterator[Period]:
    start, end = _get_offset(action, "start_time") or 0, _get_offset(action, "end_time") or DAY
    end += DAY * (end <= start)
    is_open = len(days) <= 1 or "ends" in action
    if is_open:
        first_open_day = days[-1] if days else floor_to_day(issue.earliest) - DAY
        days = [*days[:-1], *range(first_open_day, first_open_day + window_count * DAY, DAY)]
    yield from (Period(day + start, day + end) for day in days)
    if is_open:
        yield Period(days[-1] + DAY + start, FOREVER, DoubtCode.NO_END_TIME)


def _list_continuous_periods(action: Action, issue: IssueBounds, days: list[int]) -> list[Period]:
    """One period for each run of consecutive dates."""
    start_offset, end_offset = _get_offset(action, "start_time"), _get_offset(action, "end_time")
    if not days:
        start = _find_undated_start(action, issue, start_offset, end_offset)
        if end_offset is not None:
            return [Period(start, _find_next_occurrence(end_offset, start))]
        return _apply_default_end(action, start, start + DAY, is_dated=False)
    runs: list[list[int]] = []
    for day in days:
        if runs and runs[-1][1] + DAY == day:
            runs[-1][1] = day
        else:
            runs.append([day, day])
    periods = []
    for first_day, last_day in runs:
        start, end = first_day + (start_offset or 0), last_day + (DAY if end_offset is None else end_offset)
        is_overnight = end <= start or (start_offset is None and start <= end <= issue.earliest < start + DAY)
        periods.append(Period(start, end + DAY * is_overnight))
    if end_offset is None and (len(days) == 1 or "ends" in action):
        periods[-1:] = _apply_default_end(action, *periods[-1][:2], is_dated=True)
    return periods


def _find_undated_start(
    action: Action, issue: IssueBounds, start_offset: int | None, end_offset: int | None
) -> int:
    """Where a time of day fits two days, a restriction takes the earlier and its ending the later."""
    if start_offset is None:
        return issue.earliest
    start = floor_to_day(issue.earliest) + start_offset
    is_modifier = action["kind"] in UNLISTED_KINDS
    if start - DAY >= issue.earliest - HOUR and not is_modifier:
        return start - DAY  # 自23时50分起, issued at 00:05
    if start >= issue.earliest - LATE_ORDER_TOLERANCE:
        return start
    if is_modifier:
        return start + DAY
    if end_offset is not None:
        return start + DAY * (_find_next_occurrence(end_offset, start) <= issue.earliest)
    return start + DAY * (start + DAY <= issue.earliest + 12 * HOUR)


def _find_next_occurrence(offset: int, after: int) -> int:
    time = floor_to_day(after) + offset
    return time + DAY * (time <= after)


def _find_extension_end(action: Action, issue: IssueBounds, days: list[int]) -> int:
    if (offset := _get_offset(action, "end_time")) is None:
        return days[-1] + DAY if days else FOREVER
    return days[-1] + offset if days else _find_next_occurrence(offset, issue.earliest)


def _apply_default_end(action: Action, start: int, day_end: int, *, is_dated: bool) -> list[Period]:
    """For an action with no end time, and at most one date. `day_end` ends that date, or its 24 hours."""
    kind, base_kind = action["kind"], action.get("of", action["kind"])
    is_whole_day = is_dated and "start_time" not in action and "starts" not in action
    if "ends" in action:
        return [Period(start, FOREVER)]
    if kind in UNLISTED_KINDS:
        is_for_one_day = is_whole_day and kind in ("resume", "cancel")
        return [Period(start, day_end if is_for_one_day else FOREVER)]
    is_for_trains = "trains" in action
    is_passing = base_kind == "reverse_running" or (kind != base_kind and base_kind not in RESTRICTION_KINDS)
    if (
        kind not in RESTRICTION_KINDS
        or "nth_train" in action
        or (is_for_trains and is_passing and base_kind not in ENDED_KINDS)
        or (is_dated and base_kind not in RUNNING_KINDS)
    ):
        return [Period(start, day_end)]
    if is_whole_day or is_for_trains:  # 3月5日封锁 and 自3月5日起封锁 give the same action
        return [Period(start, day_end), Period(day_end, FOREVER, DoubtCode.NO_END_TIME)]
    return [Period(start, FOREVER)]


def _mark_uncertain_start(
    periods: list[Period], action: Action, issue: IssueBounds, days: list[int]
) -> list[Period]:
    """An ending is doubtful until the latest moment at which it can have taken effect."""
    if not periods or "start_time" in action:
        return periods
    certain_from = issue.latest if issue.is_known else -FOREVER
    if "end_time" in action and action["kind"] in ENDED_KINDS:
        return [Period(periods[0].start, FOREVER, DoubtCode.ENDING_TIME_UNKNOWN)]  # a deadline or an end
    if action.get("starts") == "train":
        certain_from = max(certain_from, periods[0].start) + DAY
    elif action["kind"] in ("reopen", "power_on") and days and days[0] > issue.earliest:
        certain_from = days[0] + DAY
    return [
        period
        for start, end, doubt in periods
        for period in (
            Period(start, min(end, certain_from), DoubtCode.ENDING_TIME_UNKNOWN),
            Period(max(start, certain_from), end, doubt),
        )
        if period.start < period.end
    ]
