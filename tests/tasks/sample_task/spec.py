"""A small task that the product does not know until a test registers it."""

from dataclasses import dataclass
from typing import Literal

from streamer.config.groups import TaskSettings
from streamer.config.validation import declare_setting
from streamer.schema.envelope import Envelope, TaskFields
from streamer.tasks.spec import InputSpec, TaskRequest, TaskSpec


class SignalFields(TaskFields):
    words: list[str]
    length: int


class SignalRecord(Envelope, SignalFields):
    schema: Literal["signal.v1"]


@dataclass(frozen=True, kw_only=True)
class SignalSettings(TaskSettings):
    word_separator: str = declare_setting(" ", "Separates the words of a signal message.")


SPEC = TaskSpec(
    name="signals",
    output_suffix="measured",
    schema="signal.v1",
    record_type=SignalRecord,
    task_class="tests.tasks.sample_task.task:SignalTask",
    warm_up_request=TaskRequest("clear"),
    columns=["words", "length"],
    input=InputSpec(text_names=["信号内容"]),
    settings_class=SignalSettings,
    has_starter_model=False,
)
