"""Applies a revocation or an amendment to the command whose number it cites."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from msgspec.structs import replace

from streamer.state.orders.codes import DoubtCode
from streamer.state.orders.endings import end_segments, get_doubt_code
from streamer.state.orders.kinds import REFERENCE_KINDS
from streamer.state.orders.order import Order, Segment, build_segment
from streamer.state.orders.periods import list_periods
from streamer.state.orders.records import is_patch
from streamer.state.orders.schema import RegisteredAction
from streamer.state.orders.scope import Remainder, share_location, subtract_trains
from streamer.state.orders.segments import add_doubt, override_fields, sort_segments, transform_period
from streamer.state.orders.times import DAY, FOREVER, floor_to_day, get_day_start
from streamer.text.normalization import normalize_characters
from streamer.text.numerals import COUNT, parse_numeral

NUMBER_CYCLE = 28 * DAY  # numbers restart at most monthly, so an older command is not confused with a newer

_ITEM_RANGE = re.compile(f"第?({COUNT})[项条]?(?:[至到~-]第?({COUNT})[项条]?)?")
_ITEM_SEPARATOR = re.compile("[、,及和与]")
_TIME_KEYS = ("dates", "start_time", "end_time", "daily", "ends")
_PATCHED_KEYS = (*_TIME_KEYS, "speed_kmh", "stock", "units")

type Targets = dict[int, DoubtCode | None]  # by order id


def select_targets(reference: Order, numbered_orders: Sequence[Order]) -> Targets:
    """`numbered_orders` are those of every command that has the number that `reference` cites."""
    targets = _select_targets(reference, numbered_orders)
    if doubtful_keys := {order.record_key for order in numbered_orders if order.is_under_review}:
        # A record under review may be dismissed, and the number would then mean another command.
        accepted = [order for order in numbered_orders if order.record_key not in doubtful_keys]
        return dict.fromkeys(_select_targets(reference, accepted), DoubtCode.AMBIGUOUS_NUMBER) | targets
    return targets


def _select_targets(reference: Order, numbered_orders: Iterable[Order]) -> Targets:
    commands: dict[tuple[int, str | None], list[Order]] = {}
    for order in numbered_orders:
        if order.record_key != reference.record_key and order.issue.earliest <= reference.issue.latest:
            issued_at = order.issue.earliest
            commands.setdefault((issued_at, order.command["issuer"]), []).append(order)
    candidates = _filter_by_citation(reference, commands)
    if "revokes_date" not in reference.fields and len(candidates) > 1:
        latest_day = floor_to_day(max(time for time, _ in candidates))
        is_same_day = latest_day == floor_to_day(reference.issue.earliest)
        candidates = [
            key
            for key in candidates
            if key[0] >= latest_day
            or key[0] == -FOREVER
            or (not is_same_day and key[0] > latest_day - NUMBER_CYCLE)
        ]
        # An expired command is not what a revocation means.
        candidates = [key for key in candidates if _is_unexpired(commands[key], reference)] or candidates
    is_unverified = "revokes_date" in reference.fields and any(time == -FOREVER for time, _ in candidates)
    doubt = DoubtCode.AMBIGUOUS_NUMBER if len(candidates) > 1 or is_unverified else None
    items = _parse_items(reference.fields["revokes_item"]) if "revokes_item" in reference.fields else None
    orders = [order for key in candidates for order in commands[key]]
    # A command with no numbered items is its own item 1.
    is_only_item = items == [range(1, 2)] and len({order.record_key for order in orders}) == 1
    targets: Targets = {}
    for order in orders:
        item = order.fields.get("item", 1 if is_only_item else None)
        if items is None or (item is not None and any(item in each for each in items)):
            targets[order.id] = doubt
        elif not items or item is None:
            targets[order.id] = DoubtCode.AMBIGUOUS_NUMBER
    return targets


def _filter_by_citation(
    reference: Order, commands: Iterable[tuple[int, str | None]]
) -> list[tuple[int, str | None]]:
    candidates = list(commands)
    if cited_date := reference.fields.get("revokes_date"):
        day = get_day_start(cited_date)
        dated = [key for key in candidates if day <= key[0] < day + DAY]
        candidates = dated or [key for key in candidates if key[0] == -FOREVER]
    # A header names a person more often than an office, so a different issuer excludes nothing.
    cited_issuer = reference.fields.get("revokes_issuer")
    return [key for key in candidates if cited_issuer and cited_issuer in (key[1] or "")] or candidates


def _is_unexpired(orders: list[Order], reference: Order) -> bool:
    return any(
        segment.end > reference.issue.earliest
        for order in orders
        if order.is_listed
        for segment in order.build_initial_segments()[-1:]
    )


def _parse_items(text: str) -> list[range]:
    """`1、3至5` is items 1, 3, 4 and 5. Returns an empty list for any other form, such as a sub-item."""
    matches = [
        _ITEM_RANGE.fullmatch(part.strip()) for part in _ITEM_SEPARATOR.split(normalize_characters(text))
    ]
    ranges = [
        range(int(parse_numeral(match[1])), int(parse_numeral(match[2] or match[1])) + 1)
        for match in matches
        if match
    ]
    return ranges if len(ranges) == len(matches) and all(ranges) else []


def apply_reference(
    target: Order, segments: list[Segment], reference: Order, effects: list[Segment], doubt: DoubtCode | None
) -> list[Segment]:
    if reference.kind == "amend" and target.kind not in REFERENCE_KINDS:
        return _apply_amendment(target, segments, reference, effects, doubt)
    # A command that ends one limit and orders the next is revoked to end the next, not to restore the first.
    is_spent = segments and effects and target.kind != "resume" and segments[0].start < effects[0].start
    if not target.is_listed and is_spent and not target.is_standalone:
        return segments
    if reference.kind == "amend" and not target.is_standalone:
        return segments
    for effect in effects:
        segments = end_segments(target, segments, reference, effect, subtract_trains, doubt)
    return segments


def _apply_amendment(
    target: Order, segments: list[Segment], amendment: Order, effects: list[Segment], doubt: DoubtCode | None
) -> list[Segment]:
    """An amendment replaces the orders of the kinds that it restates."""
    restated = [
        each for each in amendment.replacements if (each["kind"], each.get("of")) == (target.kind, target.of)
    ]
    if not restated and any(each["kind"] in target.command_kinds for each in amendment.replacements):
        return segments
    kind_count = (
        target.item_kind_count if "revokes_item" in amendment.fields else target.command_kinds[target.kind]
    )
    if len(restated) == kind_count == 1 and is_patch(restated[0]):
        return _apply_patch(target, segments, amendment, effects, doubt, restated[0])
    located = [cast(RegisteredAction, each) for each in restated if not is_patch(each)]
    matching = [each for each in located if _share_scope(target.action, each)]
    if not matching and located and kind_count == 1:
        matching = [
            cast(RegisteredAction, {key: value for key, value in each.items() if key != "trains"})
            for each in located
        ]
    if not matching:
        if located and len(located) == len(restated):
            return segments  # it replaces another order of this kind
        doubt = doubt or DoubtCode.UNCLEAR_AMENDMENT
    # A restriction that has begun stays until its replacement begins.
    has_begun = target.is_restriction and segments and effects and segments[0].start <= effects[0].start
    starts = [period.start for each in matching for period in list_periods(each, amendment.issue)[:1]]
    not_before = min(starts) if has_begun and starts else -FOREVER
    subtract = partial(_subtract_replacements, matching)
    for effect in effects:
        effect = replace(effect, start=max(effect.start, not_before))
        segments = end_segments(target, segments, amendment, effect, subtract, doubt)
    return segments


def _share_scope(target: RegisteredAction, replacement: RegisteredAction) -> bool:
    if "trains" in target and "trains" in replacement:
        return not set(target["trains"]).isdisjoint(replacement["trains"])
    stations = target.get("stations", [])
    if len(stations) > 2 and "from" in target:  # like those of `replacement`, as they are written
        target = {**target, "stations": [stations[0], stations[-1]]}
    return share_location(target, replacement) and all(
        target.get(key) == replacement.get(key) for key in ("train_class", "nth_train")
    )


def _subtract_replacements(
    replacements: list[RegisteredAction], target: RegisteredAction, amendment: RegisteredAction
) -> Remainder:
    if not replacements or not all("trains" in each for each in replacements):
        return subtract_trains(target, amendment)
    trains = [train for each in replacements for train in each["trains"]]
    return subtract_trains(target, {**amendment, "trains": trains})


def _apply_patch(
    target: Order,
    segments: list[Segment],
    amendment: Order,
    effects: list[Segment],
    doubt: DoubtCode | None,
    patch: Mapping[str, Any],
) -> list[Segment]:
    """限速改为45km/h keeps the location of the amended order. With a doubt, the stricter reading applies."""
    fields = {key: patch[key] for key in _PATCHED_KEYS if key in patch}
    for effect in effects:
        code = get_doubt_code(target, effect, doubt)
        if any(key in fields for key in _TIME_KEYS):
            segments = _move_period(target, segments, effect, fields, is_certain=code is None)
        transform = partial(_patch_segment, target, amendment, fields, code)
        segments = transform_period(segments, effect.start, effect.end, transform)
    return segments


def _move_period(
    target: Order, segments: list[Segment], effect: Segment, fields: Mapping[str, Any], *, is_certain: bool
) -> list[Segment]:
    last = [each for each in segments if each.end == max(segment.end for segment in segments)]
    templates = [each for each in last if each.end > effect.start or not each.is_cut]
    moved = [
        replace(build_segment(period, each.doubts), overrides=each.overrides, changed_by=each.changed_by)
        for each in templates
        for period in list_periods(
            cast(RegisteredAction, {**target.get_action(each), **fields}), target.issue, target.window_count
        )
    ]
    for start, end in ((-FOREVER, effect.start), (effect.end, FOREVER)):
        moved = transform_period(moved, start, end, lambda _: [])
    if is_certain:
        segments = transform_period(segments, effect.start, effect.end, lambda _: [])
    for segment in segments:
        moved = transform_period(moved, segment.start, segment.end, lambda _: [])
    return sort_segments([*segments, *moved])


def _patch_segment(
    target: Order, amendment: Order, fields: dict[str, Any], code: str | None, segment: Segment
) -> list[Segment] | None:
    if code is None:
        return [override_fields(segment, fields, amendment.command)]
    if fields.get("speed_kmh", FOREVER) < target.get_action(segment).get("speed_kmh", 0):
        segment = override_fields(segment, {"speed_kmh": fields["speed_kmh"]}, amendment.command)
    return add_doubt(segment, code, amendment.command) or [segment]
