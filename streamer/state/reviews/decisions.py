"""Applies reviewers' decisions, whether they come from the API or from the decisions topic."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import orjson

from streamer.pipeline.topics import Topics
from streamer.state.database import Transaction
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.handlers import RecordHandler
from streamer.state.incidents import store
from streamer.state.incidents.alerts import apply_acknowledgement, describe_acknowledged_state
from streamer.state.records import InputText, StoredRecord, build_record_row, load_records
from streamer.state.reviews.log import build_decision, load_decisions, log_decision
from streamer.state.reviews.queue import get_initial_state, save_reviews
from streamer.state.reviews.schema import DecisionMessage, RecordDecision, RecordSnapshot
from streamer.state.tables import records, reviews
from streamer.state.times import format_ms, parse_ms
from streamer.tasks.registry import TASKS

IMPORT_VERDICT = "import"


class DecisionService:
    def __init__(self, topics: Topics, handlers: Mapping[str, RecordHandler]) -> None:
        self._topics, self._handlers = topics, handlers

    def decide_record(
        self,
        transaction: Transaction,
        stored: StoredRecord,
        decision: RecordDecision,
        revised: dict[str, Any] | None,
        reviewer: str,
        comment: str,
    ) -> None:
        """`stored` is the record as the reviewer saw it. A `confirm` or a `correct` publishes `revised`."""
        current = load_records(transaction.connection, [stored.id])[stored.id]
        check_version(stored.version, current.version)
        if decision == "reopen" and current.state != "done":
            raise ApiError(ErrorCode.INVALID_TRANSITION, "only a record that is done can be reopened")
        if decision == "withdraw" and current.verdict is None:
            raise ApiError(ErrorCode.INVALID_TRANSITION, "the record has no decision to withdraw")
        message = build_decision(
            decision,
            reviewer,
            comment,
            task=current.task,
            subject_id=current.id,
            id=current.original["id"],
            version=current.version + 1,
        )
        stamp = {"revision": message["version"], "reviewed": {"by": reviewer, "at": message["decided_at"]}}
        snapshot = message["record"] = _build_snapshot(current)
        if decision == "reopen":
            snapshot["state"] = "open"
        elif decision == "withdraw":
            snapshot.update({"state": get_initial_state(current), "verdict": None, "revised": None})
            self._publish_record(transaction, current, current.original | stamp)
        else:
            snapshot["state"] = "done"
            # Confirming a correction leaves it a correction.
            snapshot["verdict"] = (
                "correct" if (decision, current.verdict) == ("confirm", "correct") else decision
            )
            if revised:
                snapshot["revised"] = revised | stamp
                self._publish_record(transaction, current, revised | stamp)
        self._submit_message(transaction, message)

    def acknowledge_alert(
        self, transaction: Transaction, incident_id: str, version: int, reviewer: str, comment: str
    ) -> None:
        incident = store.get_incident(transaction.connection, incident_id)
        if incident.alert is None:
            raise ApiError(ErrorCode.NOT_FOUND, "that incident has no alert")
        check_version(version, incident.alert.version)
        if incident.alert.acknowledged is not None:
            raise ApiError(ErrorCode.INVALID_TRANSITION, "the alert is already acknowledged")
        # After a rebuild, the log can have acknowledgements of an earlier alert whose reports had expired.
        earlier = load_decisions(transaction.connection, [incident_id]).get(incident_id, [])
        message = build_decision(
            "acknowledge",
            reviewer,
            comment,
            task="incidents",
            subject_id=incident_id,
            id=incident.get_key_text() or incident_id,
            version=max([version, *(each["version"] for each in earlier)]) + 1,
        )
        message["acknowledged"] = describe_acknowledged_state(incident.state, incident.sequence)
        self._submit_message(transaction, message)

    def import_row(
        self,
        transaction: Transaction,
        task: str,
        row_id: str,
        version: int,
        row: dict[str, Any],
        reviewer: str,
    ) -> None:
        message = build_decision(
            "import", reviewer, "", task=task, subject_id=row_id, id=row_id, version=version
        )
        message["row"] = row
        self._submit_message(transaction, message)

    def apply_message(self, transaction: Transaction, message: DecisionMessage) -> None:
        """Idempotent, and independent of the order of messages."""
        if not log_decision(transaction, message):
            return
        if message["decision"] == "acknowledge":
            self._apply_acknowledgement(transaction, message)
        elif message["decision"] == "import":
            _apply_import(transaction, message)
        else:
            self._apply_snapshot(transaction, message)

    def _submit_message(self, transaction: Transaction, message: DecisionMessage) -> None:
        if transaction.is_rebuilding:
            raise ApiError(
                ErrorCode.REBUILDING, "decisions are accepted once the topics are read to their end"
            )
        self.apply_message(transaction, message)
        transaction.publish(self._topics.decisions, message["subject_id"].encode(), message)

    def _publish_record(self, transaction: Transaction, stored: StoredRecord, record: dict[str, Any]) -> None:
        spec, topics = TASKS[stored.task], self._topics
        if record["schema"] != spec.schema:
            transaction.publish(topics.ungraded, stored.key, record)
            return
        transaction.publish(topics.outputs[stored.task], stored.key, record)
        if spec.alerts and (grade := spec.alerts.get_grade(record)):
            transaction.publish(topics.alerts[grade], stored.key, record)

    def _apply_acknowledgement(self, transaction: Transaction, message: DecisionMessage) -> None:
        if transaction.is_rebuilding:  # the incident is incomplete; `finish_rebuild` reads the log
            return
        for incident in store.load_incidents(transaction.connection, [message["subject_id"]]).values():
            if incident.alert:
                apply_acknowledgement(incident.alert, message, incident.state, incident.raising_sequence)
                store.save_incidents(transaction, [incident])

    def _apply_snapshot(self, transaction: Transaction, message: DecisionMessage) -> None:
        snapshot, record_id = message["record"], message["subject_id"]
        previous = load_records(transaction.connection, [record_id]).get(record_id)
        if previous and previous.version >= message["version"]:
            return
        stored = StoredRecord(
            id=record_id,
            task=message["task"],
            key=b64decode(snapshot["key_base64"]) if snapshot["key_base64"] else None,
            original=snapshot["original"],
            reported_at_ms=parse_ms(snapshot["reported_at"]),
            input=InputText(snapshot["text"], snapshot["issued_at"], snapshot["received_on"]),
            is_new=previous is None,
            state=previous.state if previous else None,
            version=message["version"],
            verdict=snapshot["verdict"],
            revised=snapshot["revised"],
        )
        transaction.upsert_rows(records, [build_record_row(stored)])
        save_reviews(transaction, [(stored, snapshot["state"])], parse_ms(message["decided_at"]))
        if handler := self._handlers.get(stored.task):
            handler.apply_records(transaction, [stored])


def check_version(expected_version: int, version: int) -> None:
    if expected_version != version:
        raise ApiError(
            ErrorCode.VERSION_CONFLICT,
            f"`version` is {expected_version}, but the current version is {version}; read it again",
            "version",
        )


def _build_snapshot(stored: StoredRecord) -> RecordSnapshot:
    return {
        "state": stored.state,
        "verdict": stored.verdict,
        "original": stored.original,
        "revised": stored.revised,
        "key_base64": b64encode(stored.key).decode() if stored.key else None,
        "reported_at": format_ms(stored.reported_at_ms),
        "text": stored.text,
        "issued_at": stored.issued_at,
        "received_on": stored.input.received_on,
    }


def _apply_import(transaction: Transaction, message: DecisionMessage) -> None:
    """An imported row has no record, and is in no queue."""
    row = {
        "record_id": message["subject_id"],
        "task": message["task"],
        "sorted_at_ms": parse_ms(message["decided_at"]),
        "version": message["version"],
        "verdict": IMPORT_VERDICT,
        "revised": orjson.dumps(message["row"]),
    }
    transaction.upsert_rows(reviews, [row])
