"""The record of a dispatching command."""

from typing import Annotated, Literal, NotRequired, TypedDict

from streamer.schema.envelope import Envelope, SchemaKeywords, Span, TaskFields

PASSENGER_KINDS = (
    *("suspend", "resume", "add", "change_stock", "terminate", "change_origin", "divert", "attach"),
    *("detach", "roster", "standby", "shunt", "ticketing", "revoke", "other"),
)
RUNNING_KINDS = (
    *("block", "reopen", "speed_limit", "lift_speed_limit", "rescue", "enter_blocked", "telephone_block"),
    *("restore_block", "reverse_running", "single_line", "lower_pantograph", "power_off", "power_on"),
    *("works", "extend_works", "bad_weather", "normal_weather", "extra_stop", "back_up"),
    *("restore_double_line", "raise_pantograph", "station_control", "restore_ctc_control", "onboard_mode"),
    *("change_track", "skip_stop", "calling_on", "shunt_beyond_limit"),
)
BASE_KINDS = (*PASSENGER_KINDS, *RUNNING_KINDS)  # the values of `of`
MODAL_KINDS = ("prohibit", "cancel", "conditional")  # orders about an order, whose kind is in `of`
ACTION_KINDS = (*BASE_KINDS, *MODAL_KINDS, "amend")

TrainClass = Literal["passenger", "freight", "multiple_unit"]
Direction = Literal["up", "down", "both"]
IsoDate = Annotated[str, SchemaKeywords({"format": "date"})]

# `pass` and `from` are keywords, so these two cannot be written as classes.
Stop = TypedDict("Stop", {"place": str, "arrive": str, "depart": str, "pass": str, "track": str}, total=False)
_Endpoints = TypedDict("_Endpoints", {"from": str, "to": str}, total=False)


class Timetable(TypedDict):
    trains: list[str]
    stops: list[Stop]


class Cars(TypedDict):
    type: str
    count: int
    seats: NotRequired[int]


class ActionDetails(_Endpoints, total=False):
    of: Annotated[str, SchemaKeywords({"enum": list(BASE_KINDS)})]
    """The kind that is prohibited, cancelled or conditional. The other fields are that kind's."""
    condition: str
    """The words that a `conditional` action depends on."""
    trains: list[str]
    """Full numbers, with their prefixes and leading zeros."""
    dates: list[IsoDate]
    stock: str
    units: list[str]
    previous_stock: str
    direction: Direction
    km_from_m: int
    km_to_m: int
    speed_kmh: int
    line: str
    tracks: list[str]
    switches: list[str]
    train_class: TrainClass
    excepted: str
    """The words that say what the action leaves out."""
    nth_train: int
    start_time: str
    end_time: str
    starts: Literal["receipt", "train"]
    start_train: str
    """The train whose arrival starts the action."""
    ends: Literal["further_order"]
    daily: bool
    """True if the times hold on each date. Otherwise they run from the first date to the last."""
    revokes: str
    """The number of the command that is cancelled or amended."""
    revokes_date: IsoDate
    revokes_issuer: str
    revokes_item: str
    reason: str
    applicant: str
    route: list[str]
    timetable: list[Timetable]
    consist: list[Cars]
    capacity: int
    item: int
    """The item's number, if the command has numbered items."""


class ActionFields(ActionDetails):
    """An action without its spans, which is the form of a training label."""

    kind: Annotated[str, SchemaKeywords({"enum": list(ACTION_KINDS)})]


class Action(ActionFields):
    """One thing that is ordered. A field that the text does not give is left out."""

    spans: dict[str, list[Span]]
    """For each field, [start, end) offsets into the text, in code points."""
    status: NotRequired[Literal["ok", "review"]]
    """Always written. It is absent only from the stored records of release 0.1.0, as is `review`."""
    review: NotRequired[list[str]]
    """The first 10 of the record's review reasons that concern this action."""


class Remark(TypedDict):
    """A clause that no action holds."""

    text: str
    span: Span
    item: NotRequired[int]


class Header(TypedDict, total=False):
    title: str
    date: IsoDate
    time: str
    """The time of issue, as HH:MM."""
    number: str
    issuer: str
    recipients: list[str]
    """受令处所."""
    copies: list[str]
    """抄送."""


class CommandFields(TaskFields):
    header: Header | None
    issued_at: NotRequired[str | None]
    """2026-03-04T09:10+08:00, or 2026-03-04 if the time is unknown. From the message, else the header."""
    actions: list[Action]
    remarks: NotRequired[list[Remark]]


class CommandRecord(Envelope, CommandFields):
    """A parsed dispatching command."""

    schema: Literal["command.v1"]
