"""The record of an incident report. An alert is a copy of it."""

from typing import Annotated, Literal, NotRequired, TypedDict

from streamer.schema.envelope import Envelope, SchemaKeywords, Span, TaskFields

# Lowest first.
GRADES = (
    "none",
    "general_d",
    "general_c",
    "general_b",
    "general_a",
    "relatively_major",
    "major",
    "especially_major",
)


Grade = Annotated[str, SchemaKeywords({"enum": list(GRADES)})]


class FactMention(TypedDict):
    """One figure of several that make up a fact."""

    role: str
    relation: Literal["total", "part", "addition"]
    value: NotRequired[int]
    """Absent for a position or a time of day."""
    span: Span


class Fact(TypedDict):
    name: str
    value: int | str
    span: Span
    """[start, end) offsets into the text, in code points."""
    text: str
    relation: NotRequired[Literal["total", "addition"]]
    """For a number: whether it is the total so far, or adds to the total of an earlier report."""
    mentions: NotRequired[list[FactMention]]
    """Present unless `span` is itself the one figure that gives `value`."""


class Basis(TypedDict):
    """The rule that decided the grade."""

    event: str | None
    rule: str | None
    when: dict[str, float | str]
    item_confirmed: bool | None
    also: list[str]
    """Other items that the report meets."""
    table: str
    """The version of the rule table."""
    table_hash: NotRequired[str]
    """The content hash of the rule table. Records of release 0.1.0 do not have it."""
    lexicon_hash: NotRequired[str]
    """The content hash of `--lexicon`, or "" if it is unset. Records of release 0.1.0 do not have it."""
    reader: NotRequired[str]
    """The version of the model directory whose fact reader was used."""


class IncidentFields(TaskFields):
    """Records of release 0.1.0 lack the fields that are not required."""

    grade: Grade
    item: str | None
    """The rule's code, such as B1."""
    facts: list[Fact]
    basis: Basis
    max_grade: NotRequired[Grade]
    """The highest grade that the open doubts allow. It equals `grade` if there are none."""
    occurred_at: NotRequired[str | None]
    """An ISO time in China time, or an ISO date if the report gives no time of day."""
    location: NotRequired[str | None]
    """As written."""
    trains: NotRequired[list[str]]
    """The numbers of the trains in the accident."""
    dangerous_goods: NotRequired[list[str]]
    """As written."""
    follow_up: NotRequired[bool]
    """Whether the report only updates an earlier one, and describes no event of its own."""
    retraction: NotRequired[bool]
    """Whether the report withdraws an earlier one completely."""


class IncidentRecord(Envelope, IncidentFields):
    """A graded incident report."""

    schema: Literal["incident.v1"]
