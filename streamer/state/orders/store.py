"""Stores resolved orders, and finds them by key or by time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from sqlalchemy import Connection, Select, bindparam, literal, select, tuple_

from streamer.state.database import Transaction, select_matching
from streamer.state.orders.index import Lookup, Position, list_filter_keys, list_index_keys
from streamer.state.orders.kinds import UNLISTED_KINDS
from streamer.state.orders.order import Order
from streamer.state.orders.queries import OrderFilter, select_actions
from streamer.state.orders.records import hash_location
from streamer.state.orders.register import Update
from streamer.state.orders.schema import ActiveAction
from streamer.state.orders.tables import order_keys, orders
from streamer.state.orders.times import DAY, FOREVER, HOUR
from streamer.tasks.commands.schema import ACTION_KINDS

# An order is in the first level whose bins are as long as it is, in the bin of its start. So one that is in
# force at a moment is in that moment's bin of some level, or in the bin before it.
_BIN_LENGTHS = tuple(6 * HOUR * 4**level for level in range(8))
_UNBOUNDED_BIN = len(_BIN_LENGTHS)
_LEVEL_COUNT = _UNBOUNDED_BIN + 1
_LISTED_KINDS = tuple(kind for kind in ACTION_KINDS if kind not in UNLISTED_KINDS)
_CANDIDATE_BATCH_SIZE = 500
_LOOKUP_BIN_LENGTH = 4 * DAY

_encode_order = msgspec.msgpack.Encoder().encode
_decode_order = msgspec.msgpack.Decoder(Order).decode
_DELETE_KEY = order_keys.delete().where(*(column == bindparam(column.name) for column in order_keys.c))
_SELECT_CONTENT = select(orders.c.content)
_SELECT_IDS = select(order_keys.c.order_id).where(
    order_keys.c.kind.in_(bindparam("kinds", expanding=True)),
    order_keys.c.horizon_ms >= bindparam("min_horizon"),
    order_keys.c.since_ms <= bindparam("max_since"),
)


class DatabaseIndex:
    """An OrderIndex."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def find_orders(self, lookups: Iterable[Lookup]) -> list[Order]:
        # A live batch needs few statements, because its lookups have similar bounds.
        groups: dict[tuple[tuple[str, ...], int, int], list[Lookup]] = defaultdict(list)
        for lookup in lookups:
            if lookup.keys and lookup.kinds:
                bins = lookup.min_horizon // _LOOKUP_BIN_LENGTH, lookup.max_since // _LOOKUP_BIN_LENGTH
                groups[lookup.kinds, *bins].append(lookup)
        ids: set[int] = set()
        for (kinds, *_), group in groups.items():
            rows = select_matching(
                self._connection,
                _SELECT_IDS,
                order_keys.c.key,
                {key for lookup in group for key in lookup.keys},
                kinds=kinds,
                min_horizon=min(lookup.min_horizon for lookup in group),
                max_since=max(lookup.max_since for lookup in group),
            )
            ids.update(row[0] for row in rows)
        return self.load_orders(ids)

    def load_orders(self, ids: Iterable[int]) -> list[Order]:
        rows = select_matching(self._connection, _SELECT_CONTENT, orders.c.id, list(ids))
        return [_decode_order(row[0]) for row in rows]

    def iterate_actions(
        self,
        order_filter: OrderFilter,
        after: Position | None = None,
        batch_size: int = _CANDIDATE_BATCH_SIZE,
    ) -> Iterator[tuple[Position, list[ActiveAction]]]:
        """Yields each matching order that follows `after`, with its parts that are in force."""
        statement = _select_candidates(order_filter)
        columns = statement.selected_columns
        while True:
            page = statement.where(tuple_(*columns) > tuple_(*map(literal, after))) if after else statement
            positions = self._connection.execute(page.order_by(*columns).limit(batch_size)).all()
            candidates = {order.id: order for order in self.load_orders(row[1] for row in positions)}
            for since, order_id in positions:
                after = since, order_id
                if actions := select_actions(candidates[order_id], order_filter):
                    yield after, actions
            if len(positions) < batch_size:
                return
            batch_size = min(4 * batch_size, _CANDIDATE_BATCH_SIZE)


def _select_candidates(order_filter: OrderFilter) -> Select[int, int]:
    time, kinds = order_filter.time, [order_filter.kind] if order_filter.kind else _LISTED_KINDS
    if keys := list_filter_keys(order_filter):
        row = order_keys.c
        conditions = row.key.in_(keys), row.kind.in_(kinds), row.horizon_ms > time, row.start_ms <= time
        return select(row.since_ms, row.order_id).where(*conditions).distinct()
    bins = [
        (time // length - offset) * _LEVEL_COUNT + level
        for level, length in enumerate(_BIN_LENGTHS)
        for offset in (0, 1)
    ]
    row = orders.c
    statement = select(row.since_ms, row.id).where(
        row.time_bin.in_([*bins, _UNBOUNDED_BIN]), row.start_ms <= time, row.end_ms > time
    )
    return statement.where(row.kind == order_filter.kind) if order_filter.kind else statement


def write_update(transaction: Transaction, update: Update) -> None:
    old_keys = {row for order in update.previous.values() for row in _list_key_rows(order)}
    new_keys = {row for order in update.orders.values() for row in _list_key_rows(order)}
    if obsolete_keys := old_keys - new_keys:
        names = order_keys.c.keys()
        transaction.connection.execute(
            _DELETE_KEY, [dict(zip(names, row, strict=True)) for row in obsolete_keys]
        )
    transaction.insert_tuples(order_keys, list(new_keys - old_keys))
    transaction.delete_rows(orders.c.id, update.previous.keys())
    transaction.insert_tuples(orders, [_build_order_row(order) for order in update.orders.values()])


def _get_start(order: Order) -> int:
    return order.segments[0].start if order.segments and order.is_listed else FOREVER


def _list_key_rows(order: Order) -> list[tuple[str, str, int, int, int, int]]:
    values = order.kind, order.horizon, order.since, _get_start(order), order.id
    return [(key, *values) for key in list_index_keys(order)]


def _build_order_row(order: Order) -> tuple[object, ...]:
    start, end = _get_start(order), order.last_end
    time_bin = None if start == FOREVER else _get_time_bin(start, end)
    return (
        order.id,
        order.kind,
        time_bin,
        order.since,
        start,
        end,
        hash_location(order.fields),
        _encode_order(order),
    )


def _get_time_bin(start: int, end: int) -> int:
    for level, length in enumerate(_BIN_LENGTHS):
        if end - start <= length:
            return start // length * _LEVEL_COUNT + level
    return _UNBOUNDED_BIN
