"""The message of a reviewer's decision."""

from typing import Any, Literal, NotRequired, TypedDict

from streamer.tasks.incidents.schema import Grade

type RecordDecision = Literal["confirm", "correct", "dismiss", "reopen", "withdraw"]


class Decision(TypedDict):
    decision: Literal["confirm", "correct", "dismiss", "reopen", "withdraw", "acknowledge", "import"]
    reviewer: str
    decided_at: str
    """An ISO time in China time."""
    comment: str
    version: int
    """Of the record or the alert, after this decision. It is the `revision` of a published record."""


class AcknowledgedState(TypedDict):
    """The incident as the reviewer saw it."""

    grade: Grade
    max_grade: Grade
    unread_count: int
    """The number of its reports that were dead-lettered."""
    sequence: int
    """Of its last change."""


class RecordSnapshot(TypedDict):
    """The record after the decision. It is complete, so that it outlives the other topics' retention."""

    state: Literal["open", "done"] | None
    verdict: Literal["confirm", "correct", "dismiss"] | None
    """The decision that is in force."""
    original: dict[str, Any]
    """The model's record."""
    revised: dict[str, Any] | None
    key_base64: str | None
    reported_at: str
    text: str | None
    issued_at: str | None
    received_on: str | None


class DecisionMessage(Decision):
    """A reviewer's decision on a record or an alert. Its Kafka key is `subject_id`."""

    schema: Literal["decision.v1"]
    id: str | int
    """The record's `id`, or the incident's key."""
    subject_id: str
    """The id of the record or the incident in the server's API."""
    task: str
    record: NotRequired[RecordSnapshot]
    """For all but `acknowledge` and `import`."""
    acknowledged: NotRequired[AcknowledgedState]
    """For `acknowledge`."""
    row: NotRequired[dict[str, Any]]
    """For `import`: a training row that belongs to no stored record."""
