"""Applies an extension of works to the orders in its scope."""

from msgspec.structs import replace

from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.order import Order, Segment
from streamer.state.orders.periods import LATE_ORDER_TOLERANCE
from streamer.state.orders.scope import Relation, subtract_scope
from streamer.state.orders.segments import (
    list_windows,
    override_fields,
    sort_segments,
)
from streamer.state.orders.times import FOREVER, HOUR

_MAX_EXTENSION = 12 * HOUR  # without dates; a later end belongs to another window


def extend_segments(
    target: Order, segments: list[Segment], modifier: Order, effects: list[Segment]
) -> list[Segment] | None:
    """A block or a power cut that covers extended works does not lapse before them."""
    issued_at, effect = modifier.issue.earliest, effects[-1]
    related = [
        segment
        for segment in segments
        if segment.start < effect.end
        and segment.end >= issued_at - (0 if segment.is_cut else LATE_ORDER_TOLERANCE)
        and subtract_scope(target.get_action(segment), modifier.action) is not Relation.DISJOINT
    ]
    windows = list_windows(related)
    if effect.end == FOREVER or "dates" in modifier.fields:
        window_end = windows[0 if effect.end == FOREVER else -1][1] if windows else None
    else:
        window_end = next(
            (
                end
                for start, end in reversed(windows)
                if start <= issued_at or end >= effect.end - _MAX_EXTENSION
            ),
            None,
        )
    if window_end is None:
        return None
    is_certain = (
        "works" in target.command_kinds and not any(each.doubts for each in effects) and effect.end < FOREVER
    )
    doubts = () if is_certain else ({"code": DoubtCode.POSSIBLY_EXTENDED.code, "command": modifier.command},)
    end = min([effect.end, *(segment.start for segment in segments if segment.start >= window_end)])
    extensions = [
        replace(
            override_fields(each, {}, modifier.command),
            start=window_end,
            end=end,
            doubts=each.doubts + doubts,
            is_cut=False,
        )
        for each in related
        if each.end == window_end < end
    ]
    return sort_segments([*segments, *extensions])
