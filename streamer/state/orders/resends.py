"""Chooses, among the stored records of a command and its resends, the one that supplies the orders."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from streamer.state.database import Transaction, select_matching
from streamer.state.orders.records import get_record_key, get_record_rank
from streamer.state.orders.tables import order_records
from streamer.state.records import StoredRecord


class _Member(NamedTuple):
    """A row of `order_records`."""

    record_id: str
    record_key: int
    rank: int
    action_count: int


def update_suppliers(
    transaction: Transaction, records: Sequence[StoredRecord]
) -> tuple[list[int], dict[str, int]]:
    """Returns the ids of the orders to remove, and the key of each record whose orders are to be added."""
    connection, statement, columns = transaction.connection, select(order_records), order_records.c
    # The key is that of the model's record, so that a decision on one copy applies to all.
    members = [
        _Member(
            each.id, get_record_key(each.original), get_record_rank(each.record), len(each.record["actions"])
        )
        for each in records
        if not each.is_dismissed
    ]
    replaced_ids = {each.id for each in records if not each.is_new}
    replaced = select_matching(connection, statement, columns.record_id, replaced_ids)
    keys = {each.record_key for each in members} | {row.record_key for row in replaced}
    before: dict[int, list[_Member]] = defaultdict(list)
    for row in select_matching(connection, statement, columns.record_key, keys):
        before[row.record_key].append(_Member._make(row))
    after = {
        key: [each for each in before.get(key, ()) if each.record_id not in replaced_ids] for key in keys
    }
    for member in members:
        after[member.record_key].append(member)
    transaction.delete_rows(columns.record_id, replaced_ids)
    transaction.insert_tuples(order_records, members)

    removed_ids: list[int] = []
    added_keys: dict[str, int] = {}
    for key in keys:
        old, new = _get_supplier(before.get(key, [])), _get_supplier(after[key])
        if old and (old != new or old.record_id in replaced_ids):
            removed_ids += range(key, key + old.action_count)
        if new and (old != new or new.record_id in replaced_ids):
            added_keys[new.record_id] = key
    return removed_ids, added_keys


def _get_supplier(members: list[_Member]) -> _Member | None:
    return min(members, key=lambda member: (member.rank, member.record_id), default=None)
