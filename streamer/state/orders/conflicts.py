"""Finds the pairs of orders, from different commands, that cannot both hold."""

import logging
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from streamer.state.orders.codes import FindingCode
from streamer.state.orders.index import Lookup, MemoryIndex, OrderIndex
from streamer.state.orders.kinds import ENDED_KINDS
from streamer.state.orders.order import Order, Segment, describe_segment
from streamer.state.orders.records import hash_values
from streamer.state.orders.register import Update
from streamer.state.orders.schema import Conflict, RegisteredAction
from streamer.state.orders.scope import Relation, has_location, share_location, subtract_scope
from streamer.state.orders.times import DAY, FOREVER, MINUTE, format_time
from streamer.tasks.commands.records.plausibility.action_checks import get_train_direction
from streamer.tasks.commands.schema import BASE_KINDS

log = logging.getLogger(__name__)

MAX_COMPARED_ORDERS = 1000  # for one order and one rule, which keeps the time linear
MAX_ORDER_CONFLICTS = 100

# `rescue` and `enter_blocked` are the orders that do permit a train to enter a blocked section.
_MOVEMENT_KINDS = (
    *("add", "reverse_running", "single_line", "back_up", "shunt_beyond_limit"),
    *("change_track", "calling_on", "extra_stop", "skip_stop"),
)
_OWN_TRACK_KINDS = ("add", "back_up")
_SCOPE_KEYS = ("trains", "tracks", "switches", "train_class", "nth_train", "km_from_m")


class Side(NamedTuple):
    order: Order
    segment: Segment


class FoundConflict(NamedTuple):
    code: FindingCode
    sides: tuple[Side, ...]  # in the order of the rule's kinds
    start: int
    end: int

    @property
    def id(self) -> int:
        return hash_values(self.code.code, *sorted(side.order.id for side in self.sides))


class _Rule(NamedTuple):
    code: FindingCode
    first_kinds: tuple[str, ...]
    second_kinds: tuple[str, ...]
    get_keys: Callable[[Order], list[str]]
    is_violated: Callable[[RegisteredAction, RegisteredAction], bool]


def _share_trains(first: RegisteredAction, second: RegisteredAction) -> bool:
    """An action that names no train applies to every train that it does not except."""
    for one, other in ((first, second), (second, first)):
        if "trains" in one and set(one["trains"]) <= set(other.get("excepted_trains", ())):
            return False
    if "trains" in first and "trains" in second:
        return not set(first["trains"]).isdisjoint(second["trains"])
    return True


def _is_sent_into(movement: RegisteredAction, restriction: RegisteredAction) -> bool:
    kind, directions = movement["kind"], set(map(get_train_direction, movement.get("trains", ())))
    if "direction" not in movement:
        if len(directions) == 1 and kind in (*_OWN_TRACK_KINDS, "reverse_running"):
            is_up = (directions == {"up"}) == (kind in _OWN_TRACK_KINDS)
            movement = {**movement, "direction": "up" if is_up else "down"}
        elif kind in ("single_line", "reverse_running") and restriction.get("direction") in ("up", "down"):
            return False  # it is ordered because one track is closed, and uses the other
    if not _share_trains(movement, restriction):
        return False
    if restriction.get("tracks") or restriction.get("switches"):
        # A station has other tracks, so the movement has to name this one.
        return "tracks" in movement and share_location(movement, restriction) and "tracks" in restriction
    stations = restriction.get("stations", [])
    if len(stations) == 1 and stations[0] in movement.get("stations", ()):
        movement = {**movement, "stations": stations}
    return share_location(movement, restriction)


def _is_sent_into_dead_section(movement: RegisteredAction, power_cut: RegisteredAction) -> bool:
    is_multiple_unit = "stock" in movement or any(
        train.lstrip("0F").startswith(("G", "D", "C")) for train in movement.get("trains", ())
    )
    return is_multiple_unit and _is_sent_into(movement, power_cut)


def _have_conflicting_speeds(first: RegisteredAction, second: RegisteredAction) -> bool:
    """A lower limit with a narrower scope is an exception to the other limit, not a contradiction."""
    if len({first.get("speed_kmh"), second.get("speed_kmh")} - {None}) < 2:
        return False
    if not share_location(first, second) or not _share_trains(first, second):
        return False
    lower, higher = sorted((first, second), key=lambda action: action["speed_kmh"])
    if any(
        key in lower and key in higher and lower.get(key) != higher.get(key)
        for key in ("train_class", "nth_train")
    ):
        return False
    if any(key in higher and key not in lower for key in ("trains", "train_class")):
        return True  # a driver can take a train's own limit as permission
    return not any(key in lower and key not in higher for key in _SCOPE_KEYS)


def _is_prohibited(action: RegisteredAction, prohibition: RegisteredAction) -> bool:
    if prohibition.get("of") != action["kind"] or not _share_trains(action, prohibition):
        return False
    if has_location(action) and has_location(prohibition):
        return subtract_scope(action, prohibition) is not Relation.DISJOINT
    return True


def _is_suspended(run: RegisteredAction, suspension: RegisteredAction) -> bool:
    is_whole_route = "to" not in suspension or set(run.get("stations", ())) == set(suspension["stations"])
    return is_whole_route and _share_trains(run, suspension)


_get_train_keys, _get_location_keys = attrgetter("keys.trains"), attrgetter("keys.location")
_RULES = (
    _Rule(
        FindingCode.TRAIN_INTO_BLOCKED_SECTION, _MOVEMENT_KINDS, ("block",), _get_location_keys, _is_sent_into
    ),
    _Rule(
        FindingCode.TRAIN_INTO_DEAD_SECTION,
        _MOVEMENT_KINDS,
        ("power_off",),
        _get_location_keys,
        _is_sent_into_dead_section,
    ),
    _Rule(FindingCode.POWER_ON_DURING_WORKS, ("power_on",), ("works",), _get_location_keys, share_location),
    _Rule(
        FindingCode.CONFLICTING_SPEEDS,
        ("speed_limit",),
        ("speed_limit",),
        _get_location_keys,
        _have_conflicting_speeds,
    ),
    _Rule(
        FindingCode.PROHIBITED_ORDER,
        tuple(kind for kind in BASE_KINDS if kind not in ("other", "revoke")),
        ("prohibit",),
        attrgetter("keys.subject"),
        _is_prohibited,
    ),
    _Rule(
        FindingCode.TRAIN_RUNS_AND_IS_SUSPENDED,
        ("add", "roster"),
        ("suspend",),
        _get_train_keys,
        _is_suspended,
    ),
    _Rule(
        FindingCode.OPPOSITE_ORDERS,
        ("extra_stop",),
        ("skip_stop",),
        _get_train_keys,
        lambda first, second: _share_trains(first, second) and share_location(first, second),
    ),
)


@cache
def _list_roles(kind: str, of: str | None) -> list[tuple[_Rule, bool, tuple[str, ...]]]:
    """Each rule that applies to `kind`, whether it is the first side, and the kinds of the other side."""
    roles = [(rule, True, rule.second_kinds) for rule in _RULES if kind in rule.first_kinds]
    return roles + [
        (rule, False, tuple(each for each in rule.first_kinds if of in (None, each)))
        for rule in _RULES
        if kind in rule.second_kinds and rule.first_kinds != rule.second_kinds
    ]


def find_conflicts(index: OrderIndex, update: Update, orders: Collection[Order]) -> dict[int, FoundConflict]:
    """The conflicts, by id, that involve any of `orders` once `update` is applied to `index`."""
    comparisons = [
        (order, rule, is_first, Lookup(rule.get_keys(order), kinds, *bounds))
        for order in orders
        if not order.is_patch and (bounds := _get_comparison_bounds(order))
        for rule, is_first, kinds in _list_roles(order.kind, order.of)
    ]
    stored = index.find_orders(lookup for *_, lookup in comparisons)
    compared_kinds = {kind for kinds in {lookup.kinds for *_, lookup in comparisons} for kind in kinds}
    candidates = MemoryIndex(
        order
        for order in (*(each for each in stored if each.id not in update.previous), *update.orders.values())
        if order.kind in compared_kinds and not order.is_patch
    )
    conflicts = [conflict for order in orders if (conflict := _find_unmatched(order))]
    for order, rule, is_first, lookup in comparisons:
        if candidates.has_any_key(lookup.keys) and (
            others := list(islice(candidates.iterate_orders(lookup), MAX_COMPARED_ORDERS))
        ):
            conflicts += _compare_with_others(order, rule, is_first, others)
    return {conflict.id: conflict for conflict in conflicts}


def _get_comparison_bounds(order: Order) -> tuple[int, int] | None:
    """The horizon of an order that arrives after its dates is its arrival, which can be years later."""
    if not order.segments:
        return None
    return order.segments[0].start, order.last_end if order.is_listed else order.horizon


def _compare_with_others(
    order: Order, rule: _Rule, is_first: bool, others: list[Order]
) -> list[FoundConflict]:
    distinct = {other.id: other for other in others if other.record_key != order.record_key}.values()
    pairs = ((order, other) if is_first else (other, order) for other in distinct)
    found = list(islice(filter(None, (_compare_orders(rule, *pair) for pair in pairs)), MAX_ORDER_CONFLICTS))
    if len(others) == MAX_COMPARED_ORDERS or len(found) == MAX_ORDER_CONFLICTS:
        log.warning("Order %016x has too many others at its location; some were not compared.", order.id)
    return found


def _find_unmatched(order: Order) -> FoundConflict | None:
    if order.is_listed or order.is_patch or order.match_count or not order.segments:
        return None
    segment = order.segments[0]
    end = FOREVER if segment.start == -FOREVER else segment.start + DAY
    start = order.issue.earliest if order.issue.is_known else segment.start
    return FoundConflict(FindingCode.UNMATCHED_CANCELLATION, (Side(order, segment),), start, end)


def _compare_orders(rule: _Rule, first: Order, second: Order) -> FoundConflict | None:
    if first.kind == second.kind:
        first, second = sorted((first, second), key=lambda order: order.sort_key)
    overlaps = [
        (max(one.start, other.start), min(one.end, other.end), one, other)
        for one in _list_effective_segments(first)
        for other in second.segments
        if one.start < other.end and other.start < one.end
    ]
    violations = [
        each for each in overlaps if rule.is_violated(first.get_action(each[2]), second.get_action(each[3]))
    ]
    if not violations:
        return None
    start, _, one, other = min(violations, key=lambda each: each[0])
    end = max(each[1] for each in violations)
    return FoundConflict(rule.code, (Side(first, one), Side(second, other)), start, end)


def _list_effective_segments(order: Order) -> Iterator[Segment] | list[Segment]:
    """An ending acts at one moment. What is ordered after it does not contradict it."""
    if order.kind not in ENDED_KINDS or order.kind == "resume" or not order.segments:
        return order.segments
    first = order.segments[0]
    if first.start == -FOREVER:
        return [first]
    return [replace(first, end=max(first.start, min(order.issue.latest, first.start + DAY)) + MINUTE)]


def describe_conflict(conflict: FoundConflict) -> Conflict:
    actions = [describe_segment(*side) for side in conflict.sides]
    names = " and ".join(
        f"`{each['kind']}` of {format_command(side.order)}"
        for each, side in zip(actions, conflict.sides, strict=True)
    )
    return {
        "schema": "conflict.v1",
        "id": f"{conflict.id:016x}",
        "state": "open",
        "code": conflict.code.code,
        "detail": f"{conflict.code.english}: {names}",
        "valid_from": format_time(conflict.start),
        "valid_until": format_time(conflict.end),
        "orders": actions,
    }


def format_command(order: Order) -> str:
    name = f"command {order.number}" if order.number else f"record {order.command['id']}"
    return f"{name}, item {order.fields['item']}" if "item" in order.fields else name
