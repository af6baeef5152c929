"""Operations on the segments of an order. Each returns a new list, ordered by start."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from streamer.state.orders.order import Segment
from streamer.state.orders.scope import Overrides

MAX_CHANGED_BY = 10

# Returns what replaces a segment, or None to leave it as it is.
type Transform = Callable[[Segment], list[Segment] | None]


def transform_period(segments: list[Segment], start: int, end: int, transform: Transform) -> list[Segment]:
    """Applies `transform` to the part of each segment that is between `start` and `end`."""
    result = []
    for segment in segments:
        low, high = max(segment.start, start), min(segment.end, end)
        if low >= high or (parts := transform(replace(segment, start=low, end=high))) is None:
            result.append(segment)
            continue
        if segment.start < low:
            result.append(replace(segment, end=low, is_cut=True))
        result += parts
        if high < segment.end:
            result.append(replace(segment, start=high))
    return sort_segments(result)


def sort_segments(segments: Iterable[Segment]) -> list[Segment]:
    return sorted(segments, key=attrgetter("start"))


def add_doubt(segment: Segment, code: str, command: Mapping[str, Any]) -> list[Segment] | None:
    """A segment keeps only the first doubt with each code."""
    if any(doubt["code"] == code for doubt in segment.doubts):
        return None
    return [replace(segment, doubts=(*segment.doubts, {"code": code, "command": command}))]


def override_fields(segment: Segment, overrides: Overrides, command: dict[str, Any]) -> Segment:
    changed_by = segment.changed_by if command in segment.changed_by else (*segment.changed_by, command)
    return replace(segment, overrides=segment.overrides | overrides, changed_by=changed_by[-MAX_CHANGED_BY:])


def list_windows(segments: Iterable[Segment]) -> list[tuple[int, int]]:
    """The maximal periods in which any part of the order is in force."""
    windows: list[tuple[int, int]] = []
    for segment in segments:
        if windows and segment.start <= windows[-1][1]:
            windows[-1] = windows[-1][0], max(windows[-1][1], segment.end)
        else:
            windows.append((segment.start, segment.end))
    return windows
