"""Adds and removes orders, and resolves again only those that the change can affect.

A file, the database and a draft all use `compute_update`. They differ only in their OrderIndex.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field

from streamer.state.orders.index import Lookup, MemoryIndex, OrderIndex, get_cited_number
from streamer.state.orders.kinds import REFERENCE_KINDS, list_modifier_kinds, list_target_kinds
from streamer.state.orders.order import Order
from streamer.state.orders.periods import LATE_ORDER_TOLERANCE
from streamer.state.orders.references import select_targets
from streamer.state.orders.resolution import Resolver
from streamer.state.orders.scope import Relation, subtract_scope
from streamer.state.orders.times import FOREVER, get_day_start
from streamer.tasks.commands.schema import ACTION_KINDS

_REFERENCE_KINDS = tuple(sorted(REFERENCE_KINDS))


@dataclass
class Update:
    orders: dict[int, Order] = field(default_factory=dict)  # the new and the changed ones, by id
    previous: dict[int, Order] = field(default_factory=dict)  # the changed and the removed ones, as they were


def compute_update(index: OrderIndex, added: Collection[Order], removed: Collection[Order] = ()) -> Update:
    """`removed` are orders of `index`. An id can be in both collections. `index` is not modified."""
    working_set = _WorkingSet(index, added, removed)
    # 1. A new command can take over, or make ambiguous, a revocation of its number.
    changed = [*added, *removed]
    pending = [*changed, *working_set.find_orders(filter(None, map(_build_citation_lookup, changed)))]
    # 2. The targets of a changed modifier are stale. A target can be a modifier too.
    stale = {order.id: order for order in added}
    while pending:
        pending = [order for order in working_set.find_targets(pending) if order.id not in stale]
        stale |= {order.id: order for order in pending}
    # 3. Resolving them takes all their modifiers, and every command that one of those cites.
    working_set.find_orders(lookup for order in stale.values() for lookup in _list_modifier_lookups(order))
    working_set.find_orders(filter(None, map(_build_cited_lookup, list(working_set.orders.values()))))
    previous = {
        order_id: copy(order) for order_id, order in stale.items() if order_id in working_set.stored_ids
    }
    previous |= {order.id: order for order in removed}
    Resolver(working_set.orders.values()).resolve_orders(stale.values())
    # 4. A modifier whose last match is gone becomes a conflict.
    match_changes = Counter(each for order in stale.values() for each in order.modifier_ids)
    match_changes.subtract(each for order in previous.values() for each in order.modifier_ids)
    for order in added:
        order.match_count = previous[order.id].match_count if order.id in previous else 0
    for order in working_set.load_orders([order_id for order_id, change in match_changes.items() if change]):
        if order.id not in stale:
            previous[order.id], stale[order.id] = copy(order), order
        order.match_count += match_changes[order.id]
    for order_id in [each for each in previous if stale.get(each) == previous[each]]:
        del stale[order_id], previous[order_id]
    return Update(stale, previous)


class _WorkingSet:
    """The orders that one update has read, with its additions and without its removals."""

    def __init__(self, index: OrderIndex, added: Collection[Order], removed: Collection[Order]) -> None:
        self._index = index
        self.orders = {order.id: order for order in added}
        self.stored_ids: set[int] = set()
        self._removed_ids = {order.id for order in removed}
        self._added = added

    def find_orders(self, lookups: Iterable[Lookup]) -> list[Order]:
        """Returns only stored orders."""
        return self._keep_orders(self._index.find_orders(lookups))

    def load_orders(self, ids: list[int]) -> list[Order]:
        self._keep_orders(self._index.load_orders(each for each in ids if each not in self.orders))
        return [self.orders[each] for each in ids if each in self.orders]

    def find_targets(self, modifiers: list[Order]) -> list[Order]:
        """The stored orders that `modifiers` can affect, or that they affected."""
        lookups = [(order, lookup) for order in modifiers if (lookup := _build_target_lookup(order))]
        candidates = MemoryIndex(self.find_orders(lookup for _, lookup in lookups))
        targets = [
            order
            for modifier, lookup in lookups
            for order in candidates.iterate_orders(lookup)
            # Resolving an old limit reads the history of its section, which an unrelated lift must avoid.
            if modifier.id in order.modifier_ids or _may_overlap(order, modifier)
        ]
        references = [(order, number) for order in modifiers if (number := get_cited_number(order))]
        if references:
            stored = self.find_orders(filter(None, (_build_cited_lookup(order) for order, _ in references)))
            numbered: dict[str | None, list[Order]] = {}
            for order in (*stored, *self._added):
                numbered.setdefault(order.number, []).append(order)
            for reference, number in references:
                selected = select_targets(reference, numbered.get(number, ()))
                targets += (
                    order
                    for order in numbered.get(number, ())
                    if order.id in selected or reference.id in order.modifier_ids
                )
        return list({order.id: order for order in targets}.values())

    def _keep_orders(self, orders: Iterable[Order]) -> list[Order]:
        kept = [self.orders.setdefault(each.id, each) for each in orders if each.id not in self._removed_ids]
        self.stored_ids.update(order.id for order in kept)
        return kept


def _may_overlap(target: Order, modifier: Order) -> bool:
    actions = target.action, *(target.get_action(each) for each in target.segments if each.overrides)
    return any(subtract_scope(action, modifier.action) is not Relation.DISJOINT for action in actions)


def _build_target_lookup(modifier: Order) -> Lookup | None:
    if not (kinds := list_target_kinds(modifier.kind, modifier.of)):
        return None
    issue = modifier.issue
    return Lookup(modifier.keys.scope, kinds, issue.earliest - LATE_ORDER_TOLERANCE, issue.latest)


def _build_cited_lookup(reference: Order) -> Lookup | None:
    """Selects the commands that have the number that `reference` cites."""
    if not (number := get_cited_number(reference)):
        return None
    cited_date = reference.fields.get("revokes_date")
    min_horizon = get_day_start(cited_date) if cited_date else -FOREVER
    return Lookup([f"n{number}"], ACTION_KINDS, min_horizon, reference.issue.latest)


def _build_citation_lookup(order: Order) -> Lookup | None:
    """Selects the revocations and amendments that cite the number of `order`."""
    return Lookup([f"r{order.number}"], _REFERENCE_KINDS, order.issue.earliest) if order.number else None


def _list_modifier_lookups(order: Order) -> Iterator[Lookup]:
    yield Lookup(order.keys.scope, list_modifier_kinds(order.kind, order.of), order.issue.earliest)
    if lookup := _build_citation_lookup(order):
        yield lookup
