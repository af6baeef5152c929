"""The messages of the register: active actions, findings and conflicts."""

from typing import Annotated, Literal, NotRequired, TypedDict

from streamer.schema.envelope import SchemaKeywords, Source, Span
from streamer.state.orders.codes import DoubtCode, FindingCode
from streamer.tasks.commands.schema import Action, CommandRecord

FindingName = Annotated[str, SchemaKeywords({"enum": [member.code for member in FindingCode]})]


class CommandReference(TypedDict):
    id: str | int
    """The record's `id`."""
    number: str | None
    """The number that a revocation cites."""
    issued_at: str | None
    issuer: str | None
    revision: int
    source: Source


class Doubt(TypedDict):
    code: Annotated[str, SchemaKeywords({"enum": [member.code for member in DoubtCode]})]
    command: NotRequired[CommandReference]
    """The other command that causes the doubt."""


class RegisteredAction(Action):
    stations: NotRequired[list[str]]
    """`from`, `to`, and the stations between them that the network file or the timetable gives."""
    excepted_trains: NotRequired[list[str]]
    """The trains for which a later command ended the action."""


class ActiveAction(RegisteredAction):
    """An action in force, narrowed to the part that no later command has ended."""

    order_id: str
    """The parts of a divided action share it."""
    command: CommandReference
    valid_from: str | None
    """The start of the current window, or null if it is unknown."""
    valid_until: str | None
    """The end of the current window, or null if it has none."""
    unconfirmed: bool
    doubts: list[Doubt]
    changed_by: NotRequired[list[CommandReference]]
    """The commands that narrowed, amended or extended the action."""


class NetworkFact(TypedDict, total=False):
    line: str
    station: str
    stations: list[str]
    km_from_m: int
    km_to_m: int
    track_count: int
    speed_kmh: int


class DraftFinding(TypedDict):
    code: FindingName
    severity: Literal["error", "warning"]
    detail: str
    span: Span | None
    """[start, end) offsets into the draft, in code points."""
    action_index: int | None
    order: NotRequired[ActiveAction]
    """The order that the draft contradicts."""
    fact: NotRequired[NetworkFact]
    """The entry of the network file that the draft contradicts."""
    reason: NotRequired[str]
    """The parser's review reason, for `draft_needs_review`."""


class DraftCheck(TypedDict):
    """A draft command, checked against the active orders and the network file."""

    schema: Literal["check.v1"]
    id: str | int
    record: CommandRecord
    findings: list[DraftFinding]
    ends: list[ActiveAction]
    """The orders that the draft would end or change, as they are without it."""


class Conflict(TypedDict):
    """Two orders that cannot both hold, or a cancellation that matches nothing."""

    schema: Literal["conflict.v1"]
    id: str
    """The same in every message about this conflict. It is also the Kafka key."""
    state: Literal["open", "resolved"]
    code: FindingName
    detail: str
    valid_from: str | None
    valid_until: str | None
    orders: list[ActiveAction]
