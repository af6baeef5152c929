"""What one stored record contributes to its incident."""

import re
from typing import Any

import msgspec

from streamer.state.records import StoredRecord, hash_values
from streamer.tasks.incidents.grading import NO_EVENTS

# Only a report that says it corrects an earlier one can clear a toll with 无人员伤亡, or change the line.
_CORRECTION_MARKER = re.compile("更正|订正|纠正|误报|有误")


class Grading(msgspec.Struct, frozen=True, array_like=True):
    grade: str = "none"
    item: str | None = None
    rule: str | None = None


class Figure(msgspec.Struct, frozen=True, array_like=True):
    value: int
    is_addition: bool = False


class Report(msgspec.Struct, kw_only=True, omit_defaults=True):
    record_id: str
    sort_key: tuple[int, int, int]  # the time in milliseconds, and the input's partition and offset
    digest: str
    issued_at: str | None = None
    verdict: str | None = None
    grading: Grading = Grading()
    max_grade: str = "none"
    review: list[str] = []
    event: str | None = None
    figures: dict[str, Figure] = {}
    settings: dict[str, str] = {}
    is_unread: bool = False  # a dead letter
    is_follow_up: bool = False
    is_retraction: bool = False
    is_correction: bool = False
    excerpt: str | None = None
    location: str | None = None
    occurred_at: str | None = None
    trains: list[str] = []
    dangerous_goods: list[str] = []

    @property
    def is_doubtful(self) -> bool:
        return bool(self.review) and self.verdict is None

    def describes_event(self) -> bool:
        return not self.is_follow_up and self.event not in (None, *NO_EVENTS)


def compute_key_id(key: bytes) -> str:
    return hash_values("incident", key.hex())


def compute_incident_id(stored: StoredRecord) -> str:
    """Without a key, only a resend of the same text, for the same time or on the same day, is joined."""
    if stored.key:
        return compute_key_id(stored.key)
    if stored.text is None:
        return hash_values("record", stored.id)
    return hash_values("text", stored.text.strip(), stored.issued_at or stored.input.received_on)


def build_report(stored: StoredRecord, incident_id: str) -> Report:
    record, original = stored.record, stored.original
    content = stored.text.strip() if stored.text else [original.get(name) for name in _CONTENT_FIELDS]
    source = record["source"]
    report = Report(
        record_id=stored.id,
        sort_key=(stored.reported_at_ms, source.get("partition", 0), source.get("offset", 0)),
        digest=hash_values(incident_id, original["schema"], content),
        issued_at=stored.issued_at,
        verdict=stored.verdict,
        review=record["review"],
        excerpt=stored.excerpt,
        is_unread="grade" not in record,
        is_correction=bool(_CORRECTION_MARKER.search(stored.text or "")),
    )
    if not report.is_unread:
        read_fields(report, record)
    return report


_CONTENT_FIELDS = ("facts", "grade", "item", "review", "follow_up", "retraction", "occurred_at", "cause")


def read_fields(report: Report, record: dict[str, Any]) -> None:
    """Copies the fields of an `incident.v1` record to `report`."""
    report.grading = Grading(record["grade"], record["item"], record["basis"]["rule"])
    report.max_grade = record.get("max_grade", record["grade"])
    report.event = record["basis"]["event"]
    report.is_follow_up = record.get("follow_up", report.event in NO_EVENTS)
    report.is_retraction = record.get("retraction", False)
    report.location, report.occurred_at = record.get("location"), record.get("occurred_at")
    report.trains, report.dangerous_goods = record.get("trains", []), record.get("dangerous_goods", [])
    for fact in record["facts"]:
        name, value = fact["name"], fact["value"]
        if isinstance(value, str):
            report.settings[name] = value
        elif name not in report.figures or value > report.figures[name].value:
            report.figures[name] = Figure(value, fact.get("relation") == "addition")
