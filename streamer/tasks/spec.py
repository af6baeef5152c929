"""Everything that the rest of the product knows about a task without loading it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from streamer.config.groups import TaskSettings

# Messages are processed and published about this many bytes at a time. It bounds memory and the delay of
# the first output, however long the documents in a batch are.
SLICE_BYTES = 256 * 1024
SLOW_TASK_SLICE_BYTES = 16 * 1024  # about a second of a summariser's work


@dataclass(frozen=True, slots=True)
class TaskRequest:
    text: str
    issued_on: date | None = None  # from the message's `issued_at`, in China time
    received_on: date | None = None  # from the Kafka timestamp, in China time; the last fallback
    other_days: tuple[date, ...] = ()  # from other keys of the message that may be the day of issue
    issued_at: str | None = None  # the message's `issued_at` as an ISO time in China, if it has a time of day


@dataclass(frozen=True, kw_only=True)
class InputSpec:
    """The task's own names for input keys and file columns, each list in order of preference."""

    text_names: Sequence[str] = ()  # tried before the names that all tasks share
    key_names: Sequence[str] = ()  # ids that join several messages. They replace the shared names of `id`.
    uses_issue_date: bool = False  # the result depends on `issued_at`
    # The other cells of a ledger row are appended to its text, as lines of `label：value`.
    appends_other_cells: bool = False
    # The label columns of a training file, each with its other names. They are never appended.
    label_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # Regular expressions that show where one text has several lines or contains a table. The first two apply
    # to its first lines, without spaces. With no `title_pattern`, each line or row is a text.
    title_pattern: str = ""  # matches the whole title of one text, but not the title of a list
    number_pattern: str = ""  # finds a serial number that only one text has
    subject_pattern: str = ""  # matches the start of a column name that promises one whole text in each row


@dataclass(frozen=True, kw_only=True)
class AlertSpec:
    """Routes records to the alert topics. No optional input field may then cost a message its record."""

    grades: Sequence[str]  # one topic for each
    get_grade: Callable[[Any], str | None]  # of a record; None raises no alert
    may_be_worse: Callable[[Any], bool] = lambda record: False  # copies it to the topic of possible alerts


class TableValues(NamedTuple):
    """A record as spreadsheet cells. Any other column takes the record's field of the same name."""

    shared: Mapping[str, object]
    rows: Sequence[Mapping[str, object]] = ()  # empty means one row


@dataclass(frozen=True, kw_only=True)
class TaskSpec:
    """Its module must be cheap to import, so the heavy parts are named, and imported on first use."""

    name: str  # it reads the topic rail.NAME.raw
    output_suffix: str  # it writes the topic rail.NAME.OUTPUT_SUFFIX
    schema: str  # such as "command.v1"
    record_type: type  # the TypedDict from which the JSON Schema is generated
    task_class: str  # "module:Class"
    warm_up_request: TaskRequest  # a valid text that reaches every predictor
    columns: Sequence[str]  # its own, in a result spreadsheet
    score_columns: Sequence[str] = ()  # those with probabilities, which a comparison of models ignores
    flatten_record: Callable[[Any], TableValues] = lambda record: TableValues({})
    input: InputSpec = field(default_factory=InputSpec)
    alerts: AlertSpec | None = None
    get_orders: Callable[[Any], object] = lambda fields: None  # a GPU must give the same as the CPU
    settings_class: type[TaskSettings] = TaskSettings  # a subclass declares the task's own options
    corrections_module: str | None = None  # has `convert_correction` and `list_choices`, for the console
    samples: Path | None = None  # JSON Lines, for the demo
    has_starter_model: bool = True
    is_optional: bool = False  # a worker starts without its topics, unless the user asked for the task
    slice_bytes: int = SLICE_BYTES

    def list_option_names(self) -> list[str]:
        shared = {setting.name for setting in fields(TaskSettings)}
        return [setting.name for setting in fields(self.settings_class) if setting.name not in shared]
