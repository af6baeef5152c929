"""Keeps the review queue's rows and counts."""

from collections.abc import Iterable

import msgspec

from streamer.state.database import Transaction
from streamer.state.records import ReviewState, StoredRecord
from streamer.state.tables import reviews


def get_initial_state(stored: StoredRecord) -> ReviewState | None:
    return "open" if stored.original["status"] == "review" else None


def save_reviews(
    transaction: Transaction,
    changes: Iterable[tuple[StoredRecord, ReviewState | None]],
    decided_at_ms: int = 0,
) -> None:
    """Saves each record with its new state. `decided_at_ms` orders those that are done."""
    rows = []
    for stored, state in changes:
        for counted_state, amount in ((stored.state, -1), (state, 1)):
            if counted_state:
                transaction.add_count(f"reviews.{stored.task}.{counted_state}", amount)
        stored.state = state
        rows.append(
            {
                "record_id": stored.id,
                "task": stored.task,
                "state": state,
                "sorted_at_ms": decided_at_ms if state == "done" else stored.reported_at_ms,
                "version": stored.version,
                "verdict": stored.verdict,
                "revised": stored.revised and msgspec.json.encode(stored.revised),
            }
        )
    transaction.upsert_rows(reviews, rows)
