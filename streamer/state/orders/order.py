"""An order: one action of a command, with the segments of time in which it is in force."""

from functools import cached_property
from typing import Any, cast

import msgspec

from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.keys import ActionKeys, build_keys
from streamer.state.orders.kinds import RESTRICTION_KINDS, UNLISTED_KINDS
from streamer.state.orders.periods import MAX_DAILY_WINDOWS, Period, list_periods
from streamer.state.orders.schema import ActiveAction, CommandReference, RegisteredAction
from streamer.state.orders.times import FOREVER, IssueBounds, format_time


class Segment(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    """A part of an order, in force from `start` until before `end`. Parts can be in force together."""

    start: int
    end: int
    doubts: tuple[dict[str, Any], ...] = ()  # each is a schema.Doubt
    overrides: dict[str, Any] = {}
    changed_by: tuple[dict[str, Any], ...] = ()  # each is a schema.CommandReference
    is_cut: bool = False  # another command set `end`


class Order(msgspec.Struct, omit_defaults=True, dict=True):
    id: int
    record_key: int
    action_index: int
    fields: dict[str, Any]  # of the action
    command: dict[str, Any]  # a schema.CommandReference
    issue: IssueBounds
    is_under_review: bool = False
    window_count: int = MAX_DAILY_WINDOWS

    # What a revocation, an amendment or an extension needs to know about the rest of the command.
    command_kinds: dict[str, int] = {}  # the number of actions of each kind
    item_kind_count: int = 1  # the number of actions of this kind in this item
    is_standalone: bool = False  # the command only ends other orders
    is_patch: bool = False  # it has no location and no train, and changes the fields of an amended order
    replacements: list[dict[str, Any]] = []  # of an `amend`

    # The result of applying the other orders.
    segments: list[Segment] = []
    horizon: int = 0  # a command that is issued much later cannot change the order, except by its number
    modifier_ids: list[int] = []  # the orders that match this one
    match_count: int = 0  # the number of orders that have this one in `modifier_ids`

    @property
    def action(self) -> RegisteredAction:
        return cast(RegisteredAction, self.fields)

    @cached_property
    def keys(self) -> ActionKeys:
        return build_keys(self.action)

    @property
    def kind(self) -> str:
        return self.fields["kind"]

    @property
    def of(self) -> str | None:
        return self.fields.get("of")

    @property
    def number(self) -> str | None:
        return self.command["number"]

    @property
    def is_listed(self) -> bool:
        return self.kind not in UNLISTED_KINDS and not self.is_patch

    @property
    def is_restriction(self) -> bool:
        return self.kind in RESTRICTION_KINDS

    @property
    def since(self) -> int:
        """The earlier of its issue and its start."""
        return min(self.issue.earliest, self.segments[0].start) if self.segments else self.issue.earliest

    @property
    def last_end(self) -> int:
        return get_last_end(self.segments)

    @property
    def sort_key(self) -> tuple[int, int]:
        return self.issue.earliest, self.id

    def get_action(self, segment: Segment) -> RegisteredAction:
        return cast(RegisteredAction, self.fields | segment.overrides) if segment.overrides else self.action

    def build_initial_segments(self) -> list[Segment]:
        doubt = DoubtCode.UNDER_REVIEW if self.is_listed else DoubtCode.ENDING_UNDER_REVIEW
        doubts = ({"code": doubt.code},) if self.is_under_review else ()
        return [
            build_segment(each, doubts) for each in list_periods(self.action, self.issue, self.window_count)
        ]


def get_last_end(segments: list[Segment]) -> int:
    return max((segment.end for segment in segments), default=-FOREVER)


def build_segment(period: Period, doubts: tuple[dict[str, Any], ...]) -> Segment:
    return Segment(
        period.start, period.end, (*doubts, {"code": period.doubt.code}) if period.doubt else doubts
    )


def describe_segment(order: Order, segment: Segment) -> ActiveAction:
    """The window extends over the neighbouring segments that differ only in their doubts."""
    start, end = segment.start, segment.end
    similar = [each for each in order.segments if each.overrides == segment.overrides]
    for each in similar:
        end = each.end if each.start == end else end
    for each in reversed(similar):
        start = each.start if each.end == start else start
    action = {
        key: value for key, value in order.get_action(segment).items() if value != [] or key == "review"
    }
    if segment.changed_by:
        action["changed_by"] = list(segment.changed_by)
    return cast(
        ActiveAction,
        {
            **action,
            "order_id": f"{order.id:016x}",
            "command": cast(CommandReference, order.command),
            "valid_from": format_time(start),
            "valid_until": format_time(end),
            "unconfirmed": bool(segment.doubts),
            "doubts": list(segment.doubts),
        },
    )
