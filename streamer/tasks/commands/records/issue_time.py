"""Determines a command record's `issued_at`."""

from streamer.tasks.commands.preprocessing.document import CommandDocument
from streamer.tasks.spec import TaskRequest


def format_issued_at(request: TaskRequest, document: CommandDocument) -> str | None:
    """The message takes precedence over the header. A Kafka timestamp is not a time of issue."""
    day = request.issued_on or document.date
    if request.issued_at and (day is None or request.issued_at.startswith(day.isoformat())):
        return f"{request.issued_at[:16]}+08:00"
    if day is None:
        return None
    time = document.header.get("time") if document.header and document.date in (day, None) else None
    return f"{day}T{time}+08:00" if time and time < "24:00" else day.isoformat()
