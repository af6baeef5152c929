"""The input, the keys that every record has, and the messages that belong to no one task."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from streamer.schema.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS


@dataclass(eq=False)
class SchemaKeywords:
    """JSON Schema keywords for an `Annotated` type. It spares the worker a dependency on pydantic."""

    keywords: dict[str, Any]

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> dict[str, Any]:
        return {**handler(core_schema), **self.keywords}


Probability = Annotated[float, SchemaKeywords({"minimum": 0, "maximum": 1})]
Span = Annotated[list[int], SchemaKeywords({"minItems": 2, "maxItems": 2})]


class Input(TypedDict):
    """A text to process. Its keys have other spellings. On Kafka, plain text serves as `text`."""

    text: Annotated[str, SchemaKeywords({"pattern": r"\S", "maxLength": MAX_TEXT_CHARACTERS})]
    id: NotRequired[Annotated[str, SchemaKeywords({"maxLength": MAX_ID_CHARACTERS})] | int | None]
    """Returned as given."""
    row_number: NotRequired[Annotated[str, SchemaKeywords({"maxLength": MAX_ID_CHARACTERS})] | int | None]
    """A row's number in a ledger. It is the record's `id` if there is none, but never a Kafka key."""
    issued_at: NotRequired[str | float | None]
    """An ISO, compact or epoch time, China time if it has no zone. It completes dates such as 3月5日."""
    meta: NotRequired[Any]
    """Returned as given."""


class Source(TypedDict, total=False):
    """Where the input was: on a topic, in a file, or in a list given to the Python API."""

    topic: str
    partition: int
    offset: int
    file: str
    sheet: str
    table: int
    line: int
    item: int


class TaskFields(TypedDict):
    """The base of the fields that a task adds to its records."""


class OriginFields(TypedDict):
    reported_at: NotRequired[str | None]
    """The report's time, such as 2026-03-05T08:30:00.000+08:00: `issued_at`, else the Kafka timestamp."""
    warnings: NotRequired[list[str]]
    """The optional input fields that were unusable, each as `code: explanation`."""
    source: Source
    meta: NotRequired[Any]
    omitted: NotRequired[list[str]]
    """What was removed or shortened because the topic rejected the whole alert as too large."""


class Origin(OriginFields):
    id: str | int
    """The input's, or else one that is the same on redelivery."""


class Reviewed(TypedDict):
    by: str
    at: str
    """An ISO time in China time."""


class Envelope(Origin):
    status: Literal["ok", "review"]
    review: list[str]
    """The reasons for review, each as `code: explanation`."""
    confidence: Probability
    model: str
    """The version of the model that produced the record."""
    revision: NotRequired[int]
    """2 or more, on a record that the server published after a decision. The highest one holds."""
    reviewed: NotRequired[Reviewed]


class TaskRecord(Envelope):
    """Any task's record, without the task's own fields."""

    schema: str


class ErrorRecord(Origin):
    """A row that `railstream run` or the Python API could not process."""

    schema: Literal["error.v1"]
    status: Literal["error"]
    cause: str
    """A stable code."""
    detail: str


type Record = TaskRecord | ErrorRecord


class UngradedNotice(Origin):
    """An incident that raised no alert but might deserve one."""

    schema: Literal["ungraded.v1"]
    status: Literal["review"]
    cause: str
    """The dead letter's cause, `doubtful_none` or `input_expired`."""
    review: list[str]
    confidence: Probability
    model: str | None
