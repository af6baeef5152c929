"""Applies incident records to their incidents, and publishes each change of grade."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import select

from streamer.state.database import MAX_IN_VALUES, Transaction
from streamer.state.incidents import store
from streamer.state.incidents.alerts import apply_acknowledgement, update_alert
from streamer.state.incidents.history import (
    IncidentState,
    apply_report,
    classify_change,
    fold_reports,
    summarize_state,
)
from streamer.state.incidents.regrading import Regrader
from streamer.state.incidents.reports import (
    Figure,
    Grading,
    Report,
    build_report,
    compute_incident_id,
    compute_key_id,
)
from streamer.state.incidents.schema import IncidentChange
from streamer.state.incidents.store import Incident
from streamer.state.records import StoredRecord
from streamer.state.reviews.log import load_decisions
from streamer.state.tables import incident_reports, incidents
from streamer.state.times import parse_ms
from streamer.tasks.incidents.rule_table import RuleTable

_RAISING_CHANGES = ("opened", "escalated")


class IncidentHandler:
    task = "incidents"

    def __init__(self, rule_table: RuleTable, topic: str) -> None:
        self.regrader, self.topic = Regrader(rule_table), topic

    def apply_records(self, transaction: Transaction, records: Sequence[StoredRecord]) -> None:
        connection = transaction.connection
        assigned_ids = store.find_incident_ids(connection, [each.id for each in records if not each.is_new])
        keys: dict[str, bytes | None] = {}
        reports: dict[str, list[Report]] = defaultdict(list)
        for stored in records:
            incident_id = assigned_ids.get(stored.id) or compute_incident_id(stored)
            keys[incident_id] = stored.key
            reports[incident_id].append(build_report(stored, incident_id))
        loaded = store.load_incidents(connection, keys)
        digests = store.find_stored_digests(
            connection, [report.digest for incident_id in loaded for report in reports[incident_id]]
        )
        changed, rows = [], []
        for incident_id, new_reports in reports.items():
            new_reports.sort(key=lambda report: report.sort_key)
            incident = loaded.get(incident_id) or Incident(incident_id, keys[incident_id])
            is_appended = new_reports[0].sort_key > incident.state.last_sort_key
            for report in new_reports:
                is_appended &= not (report.digest in digests or report.record_id in assigned_ids)
                is_appended &= report.verdict is None
                digests.add(report.digest)
                rows.append(store.build_report_row(incident_id, report))
            if is_appended:  # the usual case, which costs the same however long the history is
                for report in new_reports:
                    self._set_state(
                        transaction, incident, apply_report(incident.state, report, self.regrader)
                    )
            else:
                for state in self._refold_history(transaction, incident_id, new_reports):
                    self._set_state(transaction, incident, state)
            changed.append(incident)
        transaction.upsert_rows(incident_reports, rows)
        store.save_incidents(transaction, changed)

    def finish_rebuild(self, transaction: Transaction, published: Iterable[dict[str, Any]]) -> None:
        connection = transaction.connection
        last_changes: dict[str, dict[str, Any]] = {}
        raising_sequences: dict[str, int] = {}
        changes = (each for each in published if each.get("schema") == "incident-change.v1")
        for change in sorted(changes, key=lambda each: each["sequence"]):
            last_changes[change["incident_id"]] = change
            if change["change"] in _RAISING_CHANGES:
                raising_sequences[change["incident_id"]] = change["sequence"]
        all_ids = sorted({*connection.scalars(select(incidents.c.id)), *last_changes})
        for incident_ids in batched(all_ids, MAX_IN_VALUES, strict=False):
            loaded = store.load_incidents(connection, incident_ids)
            acknowledgements = load_decisions(connection, incident_ids)
            for incident_id in incident_ids:
                if last_change := last_changes.get(incident_id):
                    incident = self._restore_expired_history(
                        transaction, loaded.get(incident_id), last_change
                    )
                    incident.published_grade, incident.sequence = (
                        last_change["grade"],
                        last_change["sequence"],
                    )
                    incident.raising_sequence = raising_sequences.get(incident_id, 0)
                    loaded[incident_id] = incident
                incident = loaded[incident_id]
                self._publish_change(transaction, incident)
                if incident.alert and (messages := acknowledgements.get(incident_id)):
                    apply_acknowledgement(
                        incident.alert, messages[-1], incident.state, incident.raising_sequence
                    )
            store.save_incidents(transaction, loaded.values())

    def _refold_history(
        self, transaction: Transaction, incident_id: str, new_reports: Sequence[Report]
    ) -> Iterator[IncidentState]:
        """Yields the states from the last stored report on, since the earlier ones are out of date."""
        reports = {each.record_id: each for each in store.load_reports(transaction.connection, incident_id)}
        pending_ids = set(reports)
        reports |= {report.record_id: report for report in new_reports}
        for step in fold_reports(reports.values(), self.regrader):
            pending_ids.discard(step.report.record_id)
            if not pending_ids:
                yield step.state

    def _restore_expired_history(
        self, transaction: Transaction, incident: Incident | None, change: dict[str, Any]
    ) -> Incident:
        """If retention has deleted the first reports, the last published `change` stands in for them."""
        incident_id, key = change["incident_id"], change["id"].encode()
        incident = incident or Incident(incident_id, key if compute_key_id(key) == incident_id else None)
        first_ms = incident.state.first_reported_at_ms
        if first_ms is not None and first_ms <= parse_ms(change["first_reported_at"]):
            return incident
        baseline = Report(
            record_id=incident_id,
            sort_key=(parse_ms(change["last_reported_at"]), 2**31, 0),
            digest=incident_id,
            verdict="confirm",
            grading=Grading(change["grade"], change["item"], change["rule"]),
            max_grade=change["max_grade"],
            review=change["review"],
            figures={name: Figure(value) for name, value in change["toll"].items()},
            is_retraction=change["change"] == "withdrawn",
            **{name: change[name] for name in ("location", "occurred_at", "trains", "dangerous_goods")},
        )
        *_, state = self._refold_history(transaction, incident_id, [baseline])
        incident.alert, incident.state = update_alert(incident.alert, incident.state, state), state
        transaction.upsert_rows(incident_reports, [store.build_report_row(incident_id, baseline)])
        return incident

    def _set_state(self, transaction: Transaction, incident: Incident, state: IncidentState) -> None:
        incident.alert, incident.state = update_alert(incident.alert, incident.state, state), state
        self._publish_change(transaction, incident)

    def _publish_change(self, transaction: Transaction, incident: Incident) -> None:
        kind = classify_change(incident.published_grade, incident.state)
        if kind is None or transaction.is_rebuilding:
            return
        incident.sequence += 1
        message: IncidentChange = {
            "schema": "incident-change.v1",
            "id": incident.get_key_text() or incident.id,
            "incident_id": incident.id,
            "sequence": incident.sequence,
            "change": kind,
            "previous_grade": incident.published_grade,
            **summarize_state(incident.state),
        }
        transaction.publish(self.topic, incident.key or incident.id.encode(), message)
        incident.published_grade = incident.state.grade
        if kind in _RAISING_CHANGES:
            incident.raising_sequence = incident.sequence
