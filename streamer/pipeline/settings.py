"""The settings of each kind of command, composed from the groups and from the task-specific options."""

from dataclasses import dataclass, make_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from streamer.config.groups import (
    ConsoleSettings,
    DeliverySettings,
    KafkaSettings,
    LogSettings,
    RolloutSettings,
    ServiceSettings,
    TaskSettings,
    TopicSettings,
)
from streamer.config.validation import declare_setting
from streamer.errors import SetupError
from streamer.pipeline.encodings import parse_input_encodings
from streamer.pipeline.topics import SHADOW_INFIX, Topics
from streamer.tasks.registry import TASKS, list_available_tasks

if TYPE_CHECKING:
    _AllTaskSettings = TaskSettings
else:
    _TASK_CLASSES = dict.fromkeys(spec.settings_class for spec in reversed(TASKS.values()))
    _BASES = (*(each for each in _TASK_CLASSES if each is not TaskSettings), TaskSettings)
    _AllTaskSettings = make_dataclass("_AllTaskSettings", [], bases=_BASES, frozen=True, kw_only=True)


@dataclass(frozen=True, kw_only=True)
class PipelineSettings(LogSettings, _AllTaskSettings):
    """What every command that runs a task needs. Raises SetupError for an invalid value."""


@dataclass(frozen=True, kw_only=True)
class DemoSettings(ConsoleSettings, PipelineSettings):
    """What the demo and the worker share."""

    tasks: str | None = declare_setting(
        None, "The tasks to run, separated by commas. Unset: all with a model."
    )

    def get_task_names(self) -> list[str]:
        if self.tasks is None:
            return list_available_tasks(self.models)
        names = list(dict.fromkeys(self.tasks.replace(",", " ").split()))
        if not names or not set(names) <= TASKS.keys():
            raise SetupError(f"--tasks (RAILSTREAM_TASKS) is {self.tasks!r}. Choose from {', '.join(TASKS)}.")
        return names


@dataclass(frozen=True, kw_only=True)
class Settings(
    ServiceSettings, RolloutSettings, DeliverySettings, TopicSettings, KafkaSettings, DemoSettings
):
    """What the worker and the operator commands need."""

    def divide_worker_cpu(self) -> Self:
        """These settings, for one process of one of the worker's tasks."""
        return self.divide_cpu(len(self.get_task_names()) * self.processes)

    @cached_property
    def topic_names(self) -> Topics:
        return Topics(self.topic_prefix, self.topics, self.shadow_name if self.shadow else None)

    def get_group_name(self, task: str) -> str:
        return ".".join([self.group, *((SHADOW_INFIX, self.shadow_name) if self.shadow else ()), task])

    def reject_shadow_mode(self, command: str) -> None:
        """For a command whose writes would reach the live workers or their state."""
        if self.shadow:
            raise SetupError(f"`{command}` has no shadow mode. Remove --shadow (RAILSTREAM_SHADOW).")

    def list_optional_topics(self) -> list[str]:
        """A task that `tasks` names, or that has a model in `models`, is never optional."""
        return self.topic_names.list_optional_topics(
            name
            for name, spec in TASKS.items()
            if spec.is_optional and self.tasks is None and not (self.models and (self.models / name).exists())
        )

    @cached_property
    def input_encodings(self) -> dict[str, str]:
        """By task."""
        return parse_input_encodings(self.topic_encoding, self.topic_names)
