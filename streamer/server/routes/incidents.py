"""The endpoints of alerts and incidents."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

import msgspec
from sqlalchemy import ColumnElement, select

from streamer.pipeline.topics import UNGRADED
from streamer.schema.envelope import Reviewed
from streamer.server.endpoints import Call, Comment, Endpoint
from streamer.state.incidents import store
from streamer.state.incidents.history import HistoryStep, classify_change, fold_reports, summarize_state
from streamer.state.incidents.reports import compute_key_id
from streamer.state.incidents.schema import ChangeKind, IncidentSummary
from streamer.state.paging import Page, PageQuery, decode_cursor, encode_cursor, fetch_page
from streamer.state.records import load_records
from streamer.state.reviews.decisions import DecisionService
from streamer.state.tables import incidents
from streamer.state.times import format_ms
from streamer.tasks.incidents.schema import GRADES

if TYPE_CHECKING:
    GradeName = str
    LevelName = str
else:
    GradeName, LevelName = Literal[GRADES], Literal[(*GRADES[1:], UNGRADED)]


class AlertView(TypedDict):
    level: LevelName
    version: int
    raised_at: str
    acknowledged: Reviewed | None


class IncidentView(IncidentSummary):
    id: str
    key: str | None
    state: Literal["open", "withdrawn"]
    excerpt: str | None
    alert: AlertView | None


class ReportView(TypedDict):
    record_id: str
    reported_at: str
    text: str | None
    record: dict[str, Any]
    grade: GradeName
    toll: dict[str, int]
    change: ChangeKind | None
    ignored: Literal["resend", "dismissed"] | None


class AlertQuery(PageQuery):
    state: Literal["unacknowledged", "acknowledged"] = "unacknowledged"
    level: LevelName | None = None


class IncidentQuery(PageQuery):
    grade: GradeName | None = None
    key: str | None = None


class Acknowledgement(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    comment: Comment = ""


def list_alerts(call: Call, query: AlertQuery) -> Page[IncidentView]:
    """The incidents that have an alert: highest level first, then newest."""
    conditions = [incidents.c.alert_state == query.state]
    if query.level:
        conditions.append(incidents.c.alert_level == query.level)
    return _fetch_incidents(call, conditions, ["alert_priority", "raised_at_ms", "id"], query)


def acknowledge_alert(call: Call, incident_id: str, body: Acknowledgement) -> IncidentView:
    """Acknowledges an alert. `version` is the `alert.version` that the reviewer saw."""
    service = DecisionService(call.settings.topic_names, call.handlers)
    with call.database.write() as transaction:
        service.acknowledge_alert(transaction, incident_id, body.version, call.reviewer.name, body.comment)
        return _describe_incident(store.get_incident(transaction.connection, incident_id))


def list_incidents(call: Call, query: IncidentQuery) -> Page[IncidentView]:
    """Incidents, most recently reported first."""
    conditions = [incidents.c.grade == query.grade] if query.grade else []
    if query.key:
        conditions.append(incidents.c.id == compute_key_id(query.key.encode(errors="replace")))
    return _fetch_incidents(call, conditions, ["last_reported_at_ms", "id"], query)


def get_incident(call: Call, incident_id: str) -> IncidentView:
    """One incident's current state."""
    with call.database.read() as connection:
        return _describe_incident(store.get_incident(connection, incident_id))


def list_reports(call: Call, incident_id: str, query: PageQuery) -> Page[ReportView]:
    """An incident's reports in the order of their times, each with the grade and the toll after it."""
    last_key = decode_cursor(query.cursor, [int, int, int, str]) if query.cursor else ()
    with call.database.read() as connection:
        store.get_incident(connection, incident_id)
        entries: list[tuple[HistoryStep, ChangeKind | None]] = []
        previous_grade, next_cursor = "none", None
        for step in fold_reports(
            store.load_reports(connection, incident_id), call.handlers["incidents"].regrader
        ):
            if (*step.report.sort_key, step.report.record_id) > last_key:
                if len(entries) == query.limit:
                    next_cursor = encode_cursor(
                        [*entries[-1][0].report.sort_key, entries[-1][0].report.record_id]
                    )
                    break
                entries.append((step, classify_change(previous_grade, step.state)))
            previous_grade = step.state.grade
        records = load_records(connection, [step.report.record_id for step, _ in entries])
    items: list[ReportView] = [
        {
            "record_id": stored.id,
            "reported_at": format_ms(stored.reported_at_ms),
            "text": stored.text,
            "record": stored.record,
            "grade": step.state.grade,
            "toll": step.state.toll,
            "change": change,
            "ignored": step.ignored,
        }
        for step, change in entries
        if (stored := records.get(step.report.record_id))  # a rebuild's stand-in for expired reports has none
    ]
    return {"items": items, "next_cursor": next_cursor}


def _fetch_incidents(
    call: Call, conditions: Sequence[ColumnElement[bool]], sort_names: Sequence[str], query: PageQuery
) -> Page[IncidentView]:
    columns = [incidents.c[name] for name in sort_names]
    statement = select(incidents.c.content, *columns).where(*conditions)
    with call.database.read() as connection:
        rows, next_cursor = fetch_page(connection, statement, columns, query, descending=True)
    items = [_describe_incident(store.INCIDENT_DECODER.decode(row.content)) for row in rows]
    return {"items": items, "next_cursor": next_cursor}


def _describe_incident(incident: store.Incident) -> IncidentView:
    alert_view: AlertView | None = None
    if alert := incident.alert:
        alert_view = {
            "level": alert.level,
            "version": alert.version,
            "raised_at": format_ms(alert.raised_at_ms),
            "acknowledged": alert.acknowledged,
        }
    return {
        "id": incident.id,
        "key": incident.get_key_text(),
        "state": "withdrawn" if incident.state.is_withdrawn else "open",
        **summarize_state(incident.state),
        "excerpt": incident.state.excerpt,
        "alert": alert_view,
    }


ENDPOINTS = [
    Endpoint("GET", "/api/alerts", list_alerts),
    Endpoint("POST", "/api/alerts/{incident_id}/acknowledge", acknowledge_alert, role="review"),
    Endpoint("GET", "/api/incidents", list_incidents),
    Endpoint("GET", "/api/incidents/{incident_id}", get_incident),
    Endpoint("GET", "/api/incidents/{incident_id}/reports", list_reports),
]
