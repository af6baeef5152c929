"""Loads and saves incidents and their reports."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from streamer.state.database import Transaction, select_matching
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.incidents.alerts import Alert
from streamer.state.incidents.history import IncidentState
from streamer.state.incidents.reports import Report
from streamer.state.tables import incident_reports, incidents


class Incident(msgspec.Struct, omit_defaults=True):
    id: str
    key: bytes | None
    state: IncidentState = msgspec.field(default_factory=IncidentState)
    alert: Alert | None = None
    published_grade: str = "none"
    sequence: int = 0  # of the last published change
    raising_sequence: int = 0  # of the last that opened or escalated it
    counted_level: str | None = None  # under which `counters` has its unacknowledged alert

    def get_key_text(self) -> str | None:
        return self.key.decode(errors="replace") if self.key else None


INCIDENT_DECODER, _REPORT_DECODER = msgspec.json.Decoder(Incident), msgspec.json.Decoder(Report)


def load_incidents(connection: Connection, incident_ids: Collection[str]) -> dict[str, Incident]:
    rows = select_matching(connection, select(*incidents.c["id", "content"]), incidents.c.id, incident_ids)
    return {row.id: INCIDENT_DECODER.decode(row.content) for row in rows}


def get_incident(connection: Connection, incident_id: str) -> Incident:
    if (incident := load_incidents(connection, [incident_id]).get(incident_id)) is None:
        raise ApiError(ErrorCode.NOT_FOUND, "there is no incident with that id")
    return incident


def save_incidents(transaction: Transaction, changed: Iterable[Incident]) -> None:
    rows = []
    for incident in changed:
        alert = incident.alert
        level = alert.level if alert and alert.acknowledged is None else None
        for counted_level, amount in ((incident.counted_level, -1), (level, 1)):
            if counted_level:
                transaction.add_count(f"alerts.{counted_level}", amount)
        incident.counted_level = level
        rows.append(
            {
                "id": incident.id,
                "grade": incident.state.grade,
                "last_reported_at_ms": incident.state.last_sort_key[0],
                "alert_state": alert and alert.state,
                "alert_priority": alert.priority if alert else 0,
                "alert_level": alert and alert.level,
                "raised_at_ms": alert.raised_at_ms if alert else 0,
                "content": msgspec.json.encode(incident),
            }
        )
    transaction.upsert_rows(incidents, rows)


def load_reports(connection: Connection, incident_id: str) -> list[Report]:
    statement = select(incident_reports.c.content).where(incident_reports.c.incident_id == incident_id)
    return [_REPORT_DECODER.decode(content) for content in connection.scalars(statement)]


def find_incident_ids(connection: Connection, record_ids: Collection[str]) -> dict[str, str]:
    """By record id."""
    statement = select(*incident_reports.c["record_id", "incident_id"])
    rows = select_matching(connection, statement, incident_reports.c.record_id, record_ids)
    return {row.record_id: row.incident_id for row in rows}


def find_stored_digests(connection: Connection, digests: Collection[str]) -> set[str]:
    column = incident_reports.c.digest
    return {row.digest for row in select_matching(connection, select(column), column, digests)}


def build_report_row(incident_id: str, report: Report) -> dict[str, Any]:
    return {
        "record_id": report.record_id,
        "incident_id": incident_id,
        "digest": report.digest,
        "content": msgspec.json.encode(report),
    }
