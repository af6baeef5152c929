"""Keeps the register in the server's database up to date with the command records and the network file."""

from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import Any

import orjson
from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from streamer.state.database import Transaction, select_matching
from streamer.state.orders.conflict_store import publish_missing_conflicts, write_conflicts
from streamer.state.orders.conflicts import find_conflicts
from streamer.state.orders.network import Network
from streamer.state.orders.order import Order
from streamer.state.orders.records import (
    build_orders,
    hash_location,
    hash_values,
    locate_action,
)
from streamer.state.orders.register import compute_update
from streamer.state.orders.resends import update_suppliers
from streamer.state.orders.store import DatabaseIndex, write_update
from streamer.state.orders.tables import order_network, orders
from streamer.state.records import StoredRecord, load_records

_RELOCATION_BATCH_SIZE = 2000


class OrderHandler:
    """The RecordHandler of the commands task."""

    task = "commands"

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self._cached_network: tuple[int | None, Network] = None, Network()

    def load_network(self, connection: Connection) -> Network:
        """The stored network, which every replica uses."""
        digest, network = self._cached_network
        if (stored_digest := connection.scalar(select(order_network.c.digest))) != digest:
            content = connection.scalar(select(order_network.c.content))
            network = Network(orjson.loads(content) if content else ())
            self._cached_network = stored_digest, network
        return network

    def store_network(self, transaction: Transaction, network: Network) -> None:
        """Replaces the stored network, and resolves again the orders whose stations it changes."""
        connection = transaction.connection
        if self.load_network(connection).lines == network.lines:
            return
        content = orjson.dumps(network.lines)
        connection.execute(order_network.delete())
        transaction.insert_rows(order_network, [{"digest": hash_values(content), "content": content}])
        index, row = DatabaseIndex(connection), orders.c
        sample_ids = (
            select(func.min(row.id)).where(row.location_hash.is_not(None)).group_by(row.location_hash)
        )
        changed_hashes = [
            hash_location(order.fields)
            for batch in batched(connection.scalars(sample_ids).all(), _RELOCATION_BATCH_SIZE, strict=False)
            for order in index.load_orders(batch)
            if _relocate_order(order, network).fields != order.fields
        ]
        rows = select_matching(connection, select(row.since_ms, row.id), row.location_hash, changed_hashes)
        for positions in batched(sorted(map(tuple, rows)), _RELOCATION_BATCH_SIZE, strict=False):
            removed = index.load_orders(order_id for _, order_id in positions)
            self._apply_change(transaction, [_relocate_order(order, network) for order in removed], removed)

    def apply_records(self, transaction: Transaction, records: Sequence[StoredRecord]) -> None:
        connection = transaction.connection
        removed_ids, keys = update_suppliers(transaction, records)
        by_id = {each.id: each for each in records}
        by_id |= load_records(connection, keys.keys() - by_id.keys())
        network = self.load_network(connection)
        added = [
            order
            for record_id, key in keys.items()
            for order in build_orders(by_id[record_id].record, network, key)
        ]
        self._apply_change(transaction, added, DatabaseIndex(connection).load_orders(removed_ids))

    def finish_rebuild(self, transaction: Transaction, published: Iterable[dict[str, Any]]) -> None:
        publish_missing_conflicts(transaction, self.topic, published)

    def _apply_change(
        self, transaction: Transaction, added: Collection[Order], removed: Collection[Order]
    ) -> None:
        index = DatabaseIndex(transaction.connection)
        update = compute_update(index, added, removed)
        conflicts = find_conflicts(index, update, update.orders.values())
        write_update(transaction, update)
        write_conflicts(transaction, self.topic, conflicts, list(update.previous))


def _relocate_order(order: Order, network: Network) -> Order:
    fields = dict(order.fields)
    locate_action(fields, network)
    return replace(order, fields=fields)
