"""Exports reviewed records as training rows."""

from typing import Any, TypedDict

import orjson
from sqlalchemy import select

from streamer.errors import InvalidInputError
from streamer.server.endpoints import Call, Endpoint
from streamer.server.routes.reviews import validate_task
from streamer.state.paging import PageQuery, fetch_page
from streamer.state.records import StoredRecord, load_records
from streamer.state.reviews.decisions import IMPORT_VERDICT
from streamer.state.reviews.validation import list_task_fields
from streamer.state.tables import reviews
from streamer.tasks.registry import TASKS


class SkippedRecord(TypedDict):
    record_id: str
    detail: str


class TrainingRows(TypedDict):
    items: list[dict[str, Any]]
    skipped: list[SkippedRecord]
    next_cursor: str | None


def list_training_rows(call: Call, task: str, query: PageQuery) -> TrainingRows:
    """Confirmed, corrected and imported records, as rows for `railstream train`.

    `limit` counts records, and a command gives a row for each item. `skipped` has those that `train` refuses.
    """
    columns = [reviews.c.verdict, reviews.c.record_id]
    statement = select(*columns, reviews.c.revised).where(
        reviews.c.task == validate_task(task), reviews.c.verdict.in_(["confirm", "correct", IMPORT_VERDICT])
    )
    with call.database.read() as connection:
        rows, next_cursor = fetch_page(connection, statement, columns, query)
        records = load_records(connection, [row.record_id for row in rows])
    page: TrainingRows = {"items": [], "skipped": [], "next_cursor": next_cursor}
    for row in rows:
        if row.verdict == IMPORT_VERDICT:
            page["items"].append(orjson.loads(row.revised))
            continue
        try:
            page["items"] += call.trial_runner.convert_correction(
                task, _build_correction(records[row.record_id])
            )
        except InvalidInputError as error:
            page["skipped"].append({"record_id": row.record_id, "detail": error.detail})
    return page


def _build_correction(stored: StoredRecord) -> dict[str, Any]:
    if stored.text is None:
        raise InvalidInputError("not_trainable", "the text was not on the input topic")
    record, original = stored.record, stored.original
    correction = {
        name: record[name] for name in list_task_fields(TASKS[stored.task].record_type) if name in record
    }
    # A reviewer who changed only the grade has not vouched for the facts.
    if record.get("grade") != original.get("grade") and record["facts"] == original.get("facts", []):
        del correction["facts"]
    issued_at = record.get("issued_at") or stored.issued_at or stored.input.received_on
    return correction | {"text": stored.text, "issued_at": issued_at}


ENDPOINTS = [Endpoint("GET", "/api/training-rows/{task}", list_training_rows, uses_models=True)]
