"""Applies a reopening, a lift, a resumption or a cancellation to an order in its scope."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.extensions import extend_segments
from streamer.state.orders.kinds import ENDED_KINDS
from streamer.state.orders.order import Order, Segment
from streamer.state.orders.periods import LATE_ORDER_TOLERANCE
from streamer.state.orders.schema import RegisteredAction
from streamer.state.orders.scope import Relation, Remainder, subtract_scope
from streamer.state.orders.segments import (
    add_doubt,
    list_windows,
    override_fields,
    transform_period,
)
from streamer.state.orders.times import DAY, FOREVER, floor_to_day
from streamer.tasks.commands.records.plausibility.conflicts import get_post_range
from streamer.tasks.commands.schema import RUNNING_KINDS

_SERIES_ENDING_KINDS = ("lift_speed_limit", "raise_pantograph")  # the others end one window of a series

type Subtraction = Callable[[RegisteredAction, RegisteredAction], Remainder]


def apply_scoped_modifier(
    target: Order, segments: list[Segment], modifier: Order, effects: list[Segment]
) -> list[Segment] | None:
    """`effects` are the modifier's own segments. Returns None if it does not match `target`."""
    is_later = _is_issued_later(modifier, target, effects)
    if is_later is False or not effects:
        return None
    if modifier.kind == "extend_works":
        return extend_segments(target, segments, modifier, effects)
    if target.kind == "prohibit" and "end_time" in target.fields and modifier.kind == target.of:
        return None  # before the stated end, the order is a conflict
    related = [
        segment
        for segment in segments
        if subtract_scope(target.get_action(segment), modifier.action) is not Relation.DISJOINT
    ]
    is_matched = any(
        not segment.is_cut and 0 <= effects[0].start - segment.end <= LATE_ORDER_TOLERANCE
        for segment in related
    )
    for effect, doubt in _fit_effects(target, list_windows(related), modifier, effects):
        if any(max(effect.start, each.start) < min(effect.end, each.end) for each in related):
            is_matched = True
            if is_later is None and target.is_restriction:
                doubt = DoubtCode.ENDING_TIME_UNKNOWN
            segments = end_segments(target, segments, modifier, effect, subtract_scope, doubt)
    return segments if is_matched else None


def end_segments(
    target: Order,
    segments: list[Segment],
    modifier: Order,
    effect: Segment,
    subtract: Subtraction,
    doubt: DoubtCode | None,
) -> list[Segment]:
    """Ends the period of `effect`, or with any doubt, only marks it."""
    code = get_doubt_code(target, effect, doubt)
    # A restriction that has already ended does not return as confirmed.
    if not target.is_listed and target.kind != "resume" and segments and segments[0].start < effect.start:
        code = code or DoubtCode.ENDING_WITHDRAWN.code
    transform = partial(_end_segment, target, modifier, modifier.get_action(effect), subtract, code)
    return transform_period(segments, effect.start, effect.end, transform)


def get_doubt_code(target: Order, effect: Segment, doubt: DoubtCode | None) -> str | None:
    """An unknown time of day keeps only a restriction in force."""
    ignored = None if target.is_restriction else DoubtCode.ENDING_TIME_UNKNOWN.code
    codes = (each["code"] for each in effect.doubts if each["code"] != ignored)
    code = next(codes, doubt.code if doubt else None)
    return DoubtCode.ENDING_UNDER_REVIEW.code if code == DoubtCode.UNDER_REVIEW.code else code


def _end_segment(
    target: Order,
    modifier: Order,
    ending: RegisteredAction,
    subtract: Subtraction,
    code: str | None,
    segment: Segment,
) -> list[Segment] | None:
    remainder = subtract(target.get_action(segment), ending)
    if remainder is Relation.DISJOINT:
        return None
    if code or isinstance(remainder, Relation):
        # The doubt of an ending becomes that of the restriction, for which this code is the accurate one.
        if not target.is_listed:
            code = DoubtCode.ENDING_WITHDRAWN.code
        return add_doubt(segment, code or DoubtCode.ENDING_SCOPE_UNCLEAR.code, modifier.command)
    return [override_fields(segment, overrides, modifier.command) for overrides in remainder]


def _is_issued_later(modifier: Order, target: Order, effects: list[Segment]) -> bool | None:
    """None if the records do not say. Their order of arrival is never used."""
    own, other = modifier.issue, target.issue
    if modifier.record_key != target.record_key:
        if own.earliest > other.latest:
            return True
        if own.latest < other.earliest:
            return False
    starts = target.build_initial_segments()
    starts_later = effects and starts and _has_stated_start(modifier) and effects[0].start > starts[0].start
    if starts_later and _has_stated_start(target):
        return True
    if modifier.record_key == target.record_key:  # a lift beside a new limit is for an earlier limit
        return bool(starts_later) and modifier.kind in ("reopen", "power_on")
    is_same_series = (
        own.is_known
        and floor_to_day(own.earliest) == floor_to_day(other.earliest)
        and modifier.command["issuer"] == target.command["issuer"]
    )
    if is_same_series and modifier.number and target.number and modifier.number != target.number:
        return int(modifier.number) > int(target.number)
    if own.reported and other.reported and own.reported != other.reported:
        return own.reported > other.reported
    return None


def _has_stated_start(order: Order) -> bool:
    return "start_time" in order.fields or ("dates" in order.fields and not order.issue.is_known)


def _fit_effects(
    target: Order, windows: list[tuple[int, int]], modifier: Order, effects: list[Segment]
) -> Iterator[tuple[Segment, DoubtCode | None]]:
    """Limits `effects` to the `windows` of `target` that the modifier refers to."""
    if modifier.kind == "cancel" and modifier.of in RUNNING_KINDS and "ends" not in modifier.fields:
        if _is_for_whole_days(modifier):
            yield from ((effect, None) for effect in _fit_cancelled_days(windows, effects))
            return
        if effects[-1].end == FOREVER:
            yield from _fit_next_window(windows, effects, is_dated="dates" in modifier.fields)
            return
    if modifier.kind not in ENDED_KINDS or modifier.kind == "resume" or effects[-1].end < FOREVER:
        yield from ((effect, None) for effect in effects)
        return
    # A window that starts after the ending takes effect is another one, such as tomorrow's works.
    started = [
        window for window in windows if window[0] < effects[0].start or window[0] == target.issue.earliest
    ]
    if modifier.kind in _SERIES_ENDING_KINDS:
        posts = get_post_range(modifier.action)
        is_identified = started or (posts and posts == get_post_range(target.action))
        yield from ((effect, None if is_identified else DoubtCode.ENDING_SCOPE_UNCLEAR) for effect in effects)
        return
    doubt = DoubtCode.ENDING_TIME_UNKNOWN
    uncertain_ends = [each.end for each in effects if {"code": doubt.code} in each.doubts]
    for start, end in windows:
        if (start, end) in started[-1:] or effects[0].start <= start < max(uncertain_ends, default=-FOREVER):
            for effect in effects:
                yield _clip_effect(effect, start, end), None if (start, end) in started[-1:] else doubt


def _clip_effect(effect: Segment, start: int, end: int) -> Segment:
    return replace(effect, start=max(effect.start, start), end=min(effect.end, end))


def _fit_next_window(
    windows: list[tuple[int, int]], effects: list[Segment], *, is_dated: bool
) -> Iterator[tuple[Segment, DoubtCode | None]]:
    """A cancellation with no end is for the next window. Without a date, it may mean the later ones too."""
    day_end = floor_to_day(effects[0].start) + DAY if is_dated else FOREVER
    remaining = [(start, end) for start, end in windows if effects[0].start < end and start < day_end]
    for effect in effects if remaining else ():
        yield _clip_effect(effect, *remaining[0]), None
        yield _clip_effect(effect, remaining[0][1], remaining[-1][1]), DoubtCode.ENDING_SCOPE_UNCLEAR


def _is_for_whole_days(order: Order) -> bool:
    return "dates" in order.fields and not any(key in order.fields for key in ("start_time", "end_time"))


def _fit_cancelled_days(windows: list[tuple[int, int]], effects: list[Segment]) -> Iterator[Segment]:
    """A night's works belong to the date on which they start."""
    for start, end in windows:
        own_effects = [each for each in effects if floor_to_day(each.start) <= start < each.end]
        if own_effects and (end - start <= DAY or end == FOREVER):
            own_effects[-1] = replace(own_effects[-1], end=end)
            yield from (_clip_effect(each, start, end) for each in own_effects)
        elif end - start > DAY:
            yield from (_clip_effect(each, start, end) for each in effects)
