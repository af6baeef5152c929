"""Stores conflicts, and publishes each one when it opens and when it is resolved."""

from collections.abc import Iterable
from typing import Any

import orjson
from sqlalchemy import Connection, func, select

from streamer.state.database import Transaction, select_matching
from streamer.state.orders.conflicts import FoundConflict, describe_conflict
from streamer.state.orders.tables import order_conflicts

_SELECT_OPEN = select(order_conflicts).where(order_conflicts.c.is_open)


def write_conflicts(
    transaction: Transaction, topic: str, found: dict[int, FoundConflict], changed_order_ids: list[int]
) -> None:
    """`found` has every conflict of the new orders, and of those in `changed_order_ids`."""
    previous = {
        row.id: row
        for column in order_conflicts.c["first_order_id", "second_order_id"]
        for row in select_matching(transaction.connection, select(order_conflicts), column, changed_order_ids)
        if row.is_open
    }
    rows: list[dict[str, Any]] = []
    for conflict_id, conflict in found.items():
        message = describe_conflict(conflict)
        rows.append(
            {
                "id": conflict_id,
                "first_order_id": conflict.sides[0].order.id,
                "second_order_id": conflict.sides[-1].order.id,
                "is_open": True,
                "end_ms": conflict.end,
                "content": orjson.dumps(message),
            }
        )
        if previous.pop(conflict_id, None) is None:
            _publish_conflict(transaction, topic, message)
    for row in previous.values():
        resolved = orjson.loads(row.content) | {"state": "resolved"}
        rows.append(row._asdict() | {"is_open": False, "content": orjson.dumps(resolved)})
        _publish_conflict(transaction, topic, resolved)
    transaction.upsert_rows(order_conflicts, rows)


def publish_missing_conflicts(
    transaction: Transaction, topic: str, published: Iterable[dict[str, Any]]
) -> None:
    """Makes the last message of each conflict on `topic` agree with the database."""
    open_messages: dict[str, dict[str, Any]] = {}
    for message in published:
        if message.get("state") == "open":
            open_messages[message["id"]] = message
        else:
            open_messages.pop(message.get("id", ""), None)
    for row in transaction.connection.execute(_SELECT_OPEN).all():
        if open_messages.pop(f"{row.id:016x}", None) is None:
            _publish_conflict(transaction, topic, orjson.loads(row.content))
    for message in open_messages.values():
        _publish_conflict(transaction, topic, message | {"state": "resolved"})


def count_current_conflicts(connection: Connection, time: int) -> int:
    """The open conflicts whose period has not passed at `time`."""
    conditions = order_conflicts.c.is_open == True, order_conflicts.c.end_ms > time  # noqa: E712
    return connection.scalar(select(func.count()).where(*conditions)) or 0


def _publish_conflict(transaction: Transaction, topic: str, message: Any) -> None:
    transaction.publish(topic, message["id"].encode(), message)
