"""The message of an incident's change."""

from typing import Literal, TypedDict

from streamer.tasks.incidents.schema import Grade

type ChangeKind = Literal["opened", "escalated", "fell", "withdrawn"]


class IncidentSummary(TypedDict):
    grade: Grade
    max_grade: Grade
    """The highest grade that the open doubts allow."""
    item: str | None
    rule: str | None
    toll: dict[str, int]
    """The running total of each numeric fact that was reported, such as `deaths`."""
    status: Literal["ok", "review"]
    review: list[str]
    """The open doubts of the incident's reports."""
    location: str | None
    trains: list[str]
    dangerous_goods: list[str]
    occurred_at: str | None
    first_reported_at: str
    last_reported_at: str
    report_count: int
    """Without resends and dismissed reports."""


class IncidentChange(IncidentSummary):
    """An incident has opened, escalated, fallen or been withdrawn."""

    schema: Literal["incident-change.v1"]
    id: str
    """The reports' Kafka key or `id`, as text. Without either, it is `incident_id`."""
    incident_id: str
    """The incident's id in the server's API."""
    sequence: int
    """Counts this incident's changes from 1."""
    change: ChangeKind
    previous_grade: Grade
