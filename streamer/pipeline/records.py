"""Builds records: the envelope around a task's fields, and its counterparts for a rejected message."""

from streamer.errors import InvalidInputError
from streamer.pipeline.aliases import WARNINGS, Fields
from streamer.pipeline.issued_at import IssueTime, read_issue_time
from streamer.pipeline.messages import InputMessage
from streamer.schema.envelope import ErrorRecord, OriginFields, Record, TaskFields, TaskRecord, UngradedNotice
from streamer.tasks.protocol import AnyTask, TaskResult


def build_record(
    task: AnyTask,
    message: InputMessage,
    fields: Fields,
    result: TaskResult[TaskFields],
    issue_time: IssueTime,
) -> TaskRecord:
    reasons = result.review_reasons
    if issue_time.warning and task.spec.input.uses_issue_date:
        reasons = [issue_time.warning, *reasons]
    return {
        "id": _get_id(message, fields),
        "schema": task.spec.schema,
        "status": "review" if reasons else "ok",
        **result.fields,
        "review": list(map(str, reasons)) if reasons else [],
        "confidence": result.confidence,
        "model": task.model_version,
        **_build_origin(message, fields, issue_time),
    }


def build_error_record(message: InputMessage, fields: Fields, error: InvalidInputError) -> ErrorRecord:
    """`fields` is as much of the message as could be read, which may be nothing."""
    return {
        "id": _get_id(message, fields),
        "schema": "error.v1",
        "status": "error",
        "cause": error.cause,
        "detail": error.detail,
        **_build_origin(message, fields, read_issue_time(fields, message.timestamp)),
    }


def build_ungraded_notice(record: Record) -> UngradedNotice:
    """The notice for a message that raised no alert, but was rejected or needs review."""
    notice: UngradedNotice = {
        "id": record["id"],
        "schema": "ungraded.v1",
        "status": "review",
        "cause": record["cause"] if record["status"] == "error" else "doubtful_none",
        "review": [f"{record['cause']}: {record['detail']}"]
        if record["status"] == "error"
        else record["review"],
        "confidence": 0.0 if record["status"] == "error" else record["confidence"],
        "model": None if record["status"] == "error" else record["model"],
        "reported_at": record["reported_at"],
        "source": record["source"],
    }
    if "warnings" in record:
        notice["warnings"] = record["warnings"]
    if "meta" in record:
        notice["meta"] = record["meta"]
    return notice


def list_warnings(fields: Fields, issue_time: IssueTime) -> list[str]:
    """One `code: explanation` for each optional field that was unusable."""
    return [*fields.get(WARNINGS, ()), *([str(issue_time.warning)] if issue_time.warning else ())]


def _get_id(message: InputMessage, fields: Fields) -> str | int:
    record_id = fields.get("id")
    if record_id is None or record_id == "":
        record_id = fields.get("row_number")
    return message.default_id if record_id is None or record_id == "" else record_id


def _build_origin(message: InputMessage, fields: Fields, issue_time: IssueTime) -> OriginFields:
    origin: OriginFields = {"reported_at": issue_time.reported_at, "source": message.source}
    if issue_time.warning or WARNINGS in fields:
        origin["warnings"] = list_warnings(fields, issue_time)
    if (meta := fields.get("meta")) is not None:
        origin["meta"] = meta
    return origin
