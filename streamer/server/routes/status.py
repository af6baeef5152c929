"""The one request that a console polls."""

from typing import Any, TypedDict

from streamer.server.endpoints import Call, Endpoint
from streamer.server.feed_status import FeedStatus
from streamer.server.outbox_publisher import count_pending_outputs
from streamer.state.database import CHANGE_COUNT, IS_REBUILDING, load_counts
from streamer.state.orders.conflict_store import count_current_conflicts
from streamer.state.reviewers import Role
from streamer.state.times import format_ms, get_current_ms


class ReviewerView(TypedDict):
    name: str
    role: Role


class FeedView(FeedStatus):
    pending_output_count: int


class Counts(TypedDict):
    alerts: dict[str, int]
    reviews: dict[str, dict[str, int]]
    conflicts: dict[str, int]


class Status(TypedDict):
    time: str
    reviewer: ReviewerView
    change_count: int
    is_rebuilding: bool
    feed: FeedView
    counts: Counts


def get_status(call: Call) -> Status:
    """The caller, the feed's freshness, and the counts of unacknowledged alerts, reviews and conflicts.

    `change_count` grows with each commit. A count of zero may be absent.
    """
    with call.database.read() as connection:
        counts, pending_output_count = load_counts(connection), count_pending_outputs(connection)
        conflict_count = count_current_conflicts(connection, get_current_ms())
    groups: Any = {"alerts": {}, "reviews": {}, "conflicts": {"open": conflict_count}}
    for name, value in counts.items():
        match name.split("."):
            case ["reviews", task, state]:
                groups["reviews"].setdefault(task, {"open": 0, "done": 0})[state] = value
            case [group, item] if group in groups:
                groups[group][item] = value
    feed: FeedStatus = call.get_feed_status()
    return {
        "time": format_ms(get_current_ms()),
        "reviewer": {"name": call.reviewer.name, "role": call.reviewer.role},
        "change_count": counts[CHANGE_COUNT],
        "is_rebuilding": bool(counts[IS_REBUILDING]),
        "feed": {**feed, "pending_output_count": pending_output_count},
        "counts": groups,
    }


ENDPOINTS = [Endpoint("GET", "/api/status", get_status)]
