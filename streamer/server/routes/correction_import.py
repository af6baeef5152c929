"""Imports the corrections that a worker's console saved in a browser."""

import re
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec
import orjson
from sqlalchemy import select

from streamer.console.corrections import CORRECTION_SCHEMA
from streamer.errors import InvalidInputError
from streamer.server.endpoints import Call, Endpoint
from streamer.server.routes.reviews import build_reviser, validate_task
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.records import RECORD_QUERY, StoredRecord, hash_values, parse_record_row
from streamer.state.reviews.decisions import DecisionService
from streamer.state.reviews.log import load_decisions
from streamer.state.reviews.validation import list_task_fields
from streamer.state.tables import records, reviews
from streamer.tasks.registry import TASKS

IMPORT_COMMENT = "Imported from a browser."
MAX_ENTRIES = 500
_ITEM_ROW_ID = re.compile(r"item (\d{1,9}|None)")  # of a row that has one item of a command


class BrowserEntry(msgspec.Struct):
    task: str
    row: dict[str, Any]
    source: str | None = None


class ImportRequest(msgspec.Struct, forbid_unknown_fields=True):
    entries: Annotated[list[BrowserEntry], msgspec.Meta(max_length=MAX_ENTRIES)]


class ImportResult(TypedDict):
    outcome: Literal["imported", "unchanged", "rejected"]
    record_id: str | None
    code: NotRequired[str]
    detail: NotRequired[str]


class ImportResponse(TypedDict):
    results: list[ImportResult]


def import_corrections(call: Call, body: ImportRequest) -> ImportResponse:
    """Imports corrections from a browser's storage. Importing them again changes nothing.

    An entry whose `source` is a stored record corrects it, unless someone has decided on that record.
    Any other entry becomes a training row, and no record is published for it.
    """
    return {"results": [_import_entry(call, entry) for entry in body.entries]}


def _import_entry(call: Call, entry: BrowserEntry) -> ImportResult:
    record_id = None
    try:
        validate_task(entry.task)
        if entry.row.get("schema") != CORRECTION_SCHEMA or not isinstance(entry.row.get("text"), str):
            raise ApiError(
                ErrorCode.INVALID_REQUEST, f"`row` needs a `text` and the schema {CORRECTION_SCHEMA}"
            )
        if stored := _find_record(call, entry):
            record_id = stored.id
            is_changed = _correct_record(call, stored, entry.row)
        else:
            is_changed = _store_row(call, entry)
    except ApiError as error:
        if error.code is ErrorCode.REBUILDING:
            raise
        return {
            "outcome": "rejected",
            "record_id": record_id,
            "code": error.code.code,
            "detail": error.detail,
        }
    except InvalidInputError as error:
        return {"outcome": "rejected", "record_id": record_id, "code": error.cause, "detail": error.detail}
    return {"outcome": "imported" if is_changed else "unchanged", "record_id": record_id}


def _find_record(call: Call, entry: BrowserEntry) -> StoredRecord | None:
    """The text must match too, because the position may be one on another cluster."""
    if not entry.source or "\0" in entry.source:
        return None
    statement = RECORD_QUERY.where(records.c.position == entry.source, records.c.task == entry.task)
    with call.database.read() as connection:
        candidates = [parse_record_row(row) for row in connection.execute(statement)]
    lines = entry.row["text"].splitlines() if _match_item_row(entry.row) else [entry.row["text"]]
    return next((each for each in candidates if each.text and all(line in each.text for line in lines)), None)


def _match_item_row(row: dict[str, Any]) -> re.Match[str] | None:
    return _ITEM_ROW_ID.fullmatch(str(row.get("id")))


def _correct_record(call: Call, stored: StoredRecord, row: dict[str, Any]) -> bool:
    names = set(list_task_fields(TASKS[stored.task].record_type)) - {"issued_at"}
    fields = {name: value for name, value in row.items() if name in names}
    if (item_row := _match_item_row(row)) and isinstance(fields.get("actions"), list):
        kept = [each for each in stored.record.get("actions", []) if str(each.get("item")) != item_row[1]]
        fields["actions"] = kept + fields["actions"]
    revised = build_reviser(call).revise_record(stored.task, stored.record, fields)
    if "actions" in revised:
        revised["actions"].sort(key=lambda action: action.get("item", 0))
    if revised == stored.revised:
        return False
    with call.database.write() as transaction:
        # The items of one command are imported one at a time.
        for earlier in load_decisions(transaction.connection, [stored.id]).get(stored.id, ()):
            if (earlier["reviewer"], earlier["comment"]) != (call.reviewer.name, IMPORT_COMMENT):
                raise ApiError(
                    ErrorCode.VERSION_CONFLICT, f"{earlier['reviewer']} has decided on this record"
                )
        service = DecisionService(call.settings.topic_names, call.handlers)
        service.decide_record(transaction, stored, "correct", revised, call.reviewer.name, IMPORT_COMMENT)
    return True


def _store_row(call: Call, entry: BrowserEntry) -> bool:
    """As in the browser, a second correction of the same text replaces the first."""
    call.trial_runner.convert_correction(entry.task, entry.row)  # raises if `train` would refuse it
    row_id = hash_values("row", entry.task, entry.row["text"], entry.row.get("issued_at"))
    with call.database.write() as transaction:
        previous = transaction.connection.execute(
            select(reviews).where(reviews.c.record_id == row_id)
        ).first()
        if previous is not None and orjson.loads(previous.revised) == entry.row:
            return False
        version = 1 if previous is None else previous.version + 1
        service = DecisionService(call.settings.topic_names, call.handlers)
        service.import_row(transaction, entry.task, row_id, version, entry.row, call.reviewer.name)
    return True


ENDPOINTS = [Endpoint("POST", "/api/corrections/import", import_corrections, role="review", uses_models=True)]
