"""The interface of an index of orders, and its implementation in memory."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from operator import attrgetter
from typing import NamedTuple, Protocol

from streamer.state.orders.keys import list_station_keys, list_train_keys
from streamer.state.orders.kinds import REFERENCE_KINDS
from streamer.state.orders.order import Order
from streamer.state.orders.queries import OrderFilter, select_actions
from streamer.state.orders.records import parse_command_number
from streamer.state.orders.schema import ActiveAction
from streamer.state.orders.times import FOREVER

type Position = tuple[int, int]  # `since` and `id`, by which orders are listed


class Lookup(NamedTuple):
    """Selects the orders that have one of `keys` and one of `kinds`, within the two bounds."""

    keys: Sequence[str]
    kinds: tuple[str, ...]
    min_horizon: int = -FOREVER
    max_since: int = FOREVER


class OrderIndex(Protocol):
    def find_orders(self, lookups: Iterable[Lookup]) -> Iterable[Order]:
        """Returns at least the orders that any of `lookups` selects. The caller can modify them."""

    def load_orders(self, ids: Iterable[int]) -> Iterable[Order]: ...

    def iterate_actions(self, order_filter: OrderFilter) -> Iterator[tuple[Position, list[ActiveAction]]]:
        """Yields the position of each matching order, with its parts that are in force."""


def list_filter_keys(order_filter: OrderFilter) -> list[str]:
    """Every matching order has one of these keys, unless there are none."""
    stations = [order_filter.station] if order_filter.station else order_filter.section
    return list_train_keys(order_filter.trains) or list_station_keys(stations)


def get_cited_number(order: Order) -> str | None:
    return parse_command_number(order.fields.get("revokes")) if order.kind in REFERENCE_KINDS else None


def list_index_keys(order: Order) -> list[str]:
    keys = order.keys.subject.copy()
    if order.number:
        keys.append(f"n{order.number}")
    if cited_number := get_cited_number(order):
        keys.append(f"r{cited_number}")
    return keys


class MemoryIndex:
    """An OrderIndex of resolved orders."""

    def __init__(self, orders: Iterable[Order] = ()) -> None:
        self.orders = {order.id: order for order in orders}
        self._entries: dict[str, dict[str, list[Order]]] = defaultdict(dict)  # by key, then by kind
        for order in sorted(self.orders.values(), key=attrgetter("horizon", "id")):
            for key in list_index_keys(order):
                self._entries[key].setdefault(order.kind, []).append(order)

    def has_any_key(self, keys: Iterable[str]) -> bool:
        return not self._entries.keys().isdisjoint(keys)

    def iterate_orders(self, lookup: Lookup) -> Iterator[Order]:
        """An order that has several of the keys is repeated."""
        for key in lookup.keys:
            for kind, orders in self._entries.get(key, {}).items():
                if kind in lookup.kinds:
                    first_index = bisect_left(orders, lookup.min_horizon, key=attrgetter("horizon"))
                    for index in range(first_index, len(orders)):
                        if orders[index].since <= lookup.max_since:
                            yield orders[index]

    def find_orders(self, lookups: Iterable[Lookup]) -> list[Order]:
        return self.load_orders({order.id for lookup in lookups for order in self.iterate_orders(lookup)})

    def load_orders(self, ids: Iterable[int]) -> list[Order]:
        return [copy(self.orders[order_id]) for order_id in ids if order_id in self.orders]

    def iterate_actions(self, order_filter: OrderFilter) -> Iterator[tuple[Position, list[ActiveAction]]]:
        for order in sorted(self.orders.values(), key=attrgetter("since", "id")):
            if actions := select_actions(order, order_filter):
                yield (order.since, order.id), actions
