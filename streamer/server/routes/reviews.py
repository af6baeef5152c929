"""The endpoints of the review queue."""

from collections.abc import Sequence
from typing import Any, TypedDict

import msgspec
from sqlalchemy import Connection, select

from streamer.server.endpoints import Call, Comment, Endpoint
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.incidents.store import find_incident_ids
from streamer.state.paging import Page, PageQuery, fetch_page
from streamer.state.records import ReviewState, StoredRecord, load_records
from streamer.state.reviews.decisions import DecisionService, check_version
from streamer.state.reviews.log import load_decisions
from streamer.state.reviews.revision import RecordReviser
from streamer.state.reviews.schema import Decision, DecisionMessage, RecordDecision
from streamer.state.tables import reviews
from streamer.state.times import format_ms
from streamer.tasks.registry import TASKS


class ReviewEntry(TypedDict):
    id: str
    task: str
    state: ReviewState | None
    version: int
    reported_at: str
    review: list[str]
    excerpt: str | None
    last_decision: Decision | None


class RecordView(ReviewEntry):
    key: str | None
    text: str | None
    issued_at: str | None
    received_on: str | None
    original: dict[str, Any]
    record: dict[str, Any]
    is_dismissed: bool
    incident_id: str | None
    decisions: list[Decision]


class ReviewQuery(PageQuery):
    state: ReviewState = "open"
    task: str | None = None


class DecisionRequest(msgspec.Struct, forbid_unknown_fields=True):
    decision: RecordDecision
    version: int
    fields: dict[str, Any] | None = None
    comment: Comment = ""


def list_reviews(call: Call, query: ReviewQuery) -> Page[ReviewEntry]:
    """The review queue. `open` lists the oldest report first, and `done` the latest decision first."""
    columns = [reviews.c.sorted_at_ms, reviews.c.record_id]
    statement = select(*columns).where(reviews.c.state == query.state)
    if query.task:
        statement = statement.where(reviews.c.task == validate_task(query.task))
    with call.database.read() as connection:
        rows, next_cursor = fetch_page(
            connection, statement, columns, query, descending=query.state == "done"
        )
        record_ids = [row.record_id for row in rows]
        records, decisions = load_records(connection, record_ids), load_decisions(connection, record_ids)
    items = [_describe_entry(records[each], decisions.get(each, ())) for each in record_ids]
    return {"items": items, "next_cursor": next_cursor}


def get_record(call: Call, record_id: str) -> RecordView:
    """Any stored record, with its text, the model's record and the decisions on it."""
    with call.database.read() as connection:
        return _describe_record(connection, record_id)


def decide_record(call: Call, record_id: str, body: DecisionRequest) -> RecordView:
    """Confirms, corrects or dismisses a record, or reopens or withdraws the decision.

    `version` is the one that the reviewer saw. `fields`, for `correct`, replace those of the current record.
    """
    with call.database.read() as connection:
        stored = _load_record(connection, record_id)
    check_version(body.version, stored.version)
    if (body.decision == "correct") != bool(body.fields):
        raise ApiError(
            ErrorCode.INVALID_REQUEST, "`correct` needs `fields`, and no other decision does", "fields"
        )
    if body.decision == "confirm" and stored.record["schema"] != TASKS[stored.task].schema:
        raise ApiError(
            ErrorCode.INVALID_TRANSITION, "the report has no grade to confirm; correct or dismiss it"
        )
    revised = None
    if body.decision in ("confirm", "correct"):
        revised = build_reviser(call).revise_record(stored.task, stored.record, body.fields or {})
    service = DecisionService(call.settings.topic_names, call.handlers)
    with call.database.write() as transaction:
        service.decide_record(transaction, stored, body.decision, revised, call.reviewer.name, body.comment)
        return _describe_record(transaction.connection, record_id)


def build_reviser(call: Call) -> RecordReviser:
    regrader = call.handlers["incidents"].regrader
    return RecordReviser(regrader, lambda task: call.trial_runner.get_pipeline(task).task)


def validate_task(task: str) -> str:
    if task not in TASKS:
        raise ApiError(ErrorCode.INVALID_REQUEST, f"`task` must be one of {', '.join(TASKS)}", "task")
    return task


def _load_record(connection: Connection, record_id: str) -> StoredRecord:
    if (stored := load_records(connection, [record_id]).get(record_id)) is None:
        raise ApiError(ErrorCode.NOT_FOUND, "there is no record with that id")
    return stored


def _describe_entry(stored: StoredRecord, decisions: Sequence[DecisionMessage]) -> ReviewEntry:
    return {
        "id": stored.id,
        "task": stored.task,
        "state": stored.state,
        "version": stored.version,
        "reported_at": format_ms(stored.reported_at_ms),
        "review": stored.original["review"],
        "excerpt": stored.excerpt,
        "last_decision": msgspec.convert(decisions[-1], Decision) if decisions else None,
    }


def _describe_record(connection: Connection, record_id: str) -> RecordView:
    stored = _load_record(connection, record_id)
    decisions = load_decisions(connection, [record_id]).get(record_id, [])
    return {
        **_describe_entry(stored, decisions),
        "key": stored.key.decode(errors="replace") if stored.key else None,
        "text": stored.text,
        "issued_at": stored.issued_at,
        "received_on": stored.input.received_on,
        "original": stored.original,
        "record": stored.record,
        "is_dismissed": stored.is_dismissed,
        "incident_id": find_incident_ids(connection, [record_id]).get(record_id),
        "decisions": msgspec.convert(decisions, list[Decision]),
    }


ENDPOINTS = [
    Endpoint("GET", "/api/reviews", list_reviews),
    Endpoint("GET", "/api/records/{record_id}", get_record),
    Endpoint("POST", "/api/records/{record_id}/decisions", decide_record, role="review", uses_models=True),
]
