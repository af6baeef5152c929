"""Computes an order's segments from the set of other orders, so that their order of arrival has no effect."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import chain, groupby
from operator import attrgetter

from streamer.state.orders.endings import apply_scoped_modifier
from streamer.state.orders.index import get_cited_number
from streamer.state.orders.kinds import can_modify, list_modifier_kinds, list_target_kinds
from streamer.state.orders.order import Order, get_last_end
from streamer.state.orders.periods import LATE_ORDER_TOLERANCE
from streamer.state.orders.references import Targets, apply_reference, select_targets
from streamer.state.orders.times import DAY, FOREVER

_get_sort_key = attrgetter("sort_key")


class Resolver:
    def __init__(self, orders: Iterable[Order]) -> None:
        """`orders` include every modifier of those to resolve, and every command that one cites."""
        self._modifiers: dict[str, dict[str, list[Order]]] = defaultdict(dict)  # by kind, then by scope key
        self._references: dict[int, Targets] = defaultdict(dict)  # by target, then by reference
        self._orders = {order.id: order for order in orders}
        numbered: dict[str | None, list[Order]] = defaultdict(list)
        references = []
        for order in sorted(self._orders.values(), key=_get_sort_key):
            numbered[order.number].append(order)
            if cited_number := get_cited_number(order):
                references.append((order, cited_number))
            elif not order.is_patch and list_target_kinds(order.kind, order.of):
                for key in order.keys.scope:
                    self._modifiers[order.kind].setdefault(key, []).append(order)
        for reference, cited_number in references:
            for target_id, doubt in select_targets(reference, numbered[cited_number]).items():
                self._references[target_id][reference.id] = doubt

    def resolve_orders(self, orders: Iterable[Order]) -> None:
        """Sets `segments`, `horizon` and `modifier_ids`."""
        # A withdrawn ending ends nothing, so the endings are resolved first.
        for order in sorted(orders, key=attrgetter("is_listed")):
            self._resolve_order(order)

    def _resolve_order(self, order: Order) -> None:
        segments = order.build_initial_segments()
        references = self._references.get(order.id, {})
        modifier_ids = set(references)
        # An ending holds for good, but it can be withdrawn by its scope only until it takes effect.
        fixed_end = (
            segments[-1].start if segments and not order.is_listed and order.kind != "resume" else None
        )
        last_end, last_issue = get_last_end(segments), -FOREVER
        for modifier in self._iterate_modifiers(order, references):
            issued_at = modifier.issue.earliest
            if issued_at - LATE_ORDER_TOLERANCE > last_end:
                break
            # The modifiers of an ending are used as they were issued, which rules out cycles.
            is_resolved = order.is_listed and not modifier.is_listed
            effects = modifier.segments if is_resolved else modifier.build_initial_segments()
            if modifier.id in references:
                result = apply_reference(order, segments, modifier, effects, references[modifier.id])
            elif fixed_end is not None and issued_at - LATE_ORDER_TOLERANCE > fixed_end:
                continue
            elif (scoped := apply_scoped_modifier(order, segments, modifier, effects)) is not None:
                result = scoped
            else:
                continue
            modifier_ids.add(modifier.id)
            segments, last_end, last_issue = result, get_last_end(result), issued_at
        order.segments, order.modifier_ids = segments, sorted(modifier_ids)
        order.horizon = max(last_end if fixed_end is None else fixed_end, last_issue, order.issue.latest)

    def _iterate_modifiers(self, order: Order, reference_ids: Collection[int]) -> Iterable[Order]:
        """In order of issue. It is lazy, because a section's later history can be long."""
        sources: list[Iterable[Order]] = [
            _iterate_later(modifiers, order)
            for kind in list_modifier_kinds(order.kind, order.of)
            if (by_key := self._modifiers.get(kind)) and not order.is_patch
            for key in order.keys.scope
            if (modifiers := by_key.get(key))
        ]
        if reference_ids:
            sources.append(sorted(map(self._orders.__getitem__, reference_ids), key=_get_sort_key))
        if not sources:
            return ()
        return (next(group) for _, group in groupby(merge(*sources, key=_get_sort_key), attrgetter("id")))


def _iterate_later(modifiers: list[Order], target: Order) -> Iterator[Order]:
    """Those of `modifiers` that can have been issued after `target`, and that apply to its kind."""
    undated_count = bisect_left(modifiers, (1 - FOREVER, 0), key=_get_sort_key)
    first_index = bisect_left(modifiers, (target.issue.earliest - DAY, 0), undated_count, key=_get_sort_key)
    for index in chain(range(undated_count), range(first_index, len(modifiers))):
        modifier = modifiers[index]
        if can_modify(modifier.kind, modifier.of, target.kind, target.of):
            yield modifier
