"""Topic names: the defaults, and a user's changes to them."""

import re
from collections.abc import Collection, Iterable
from copy import copy
from typing import Self

from streamer.errors import SetupError
from streamer.tasks.registry import TASKS

UNGRADED = "ungraded"
SHADOW_INFIX = "shadow"
_LEGAL_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")


class Topics:
    def __init__(self, prefix: str = "rail", renames: str = "", shadow_name: str | None = None) -> None:
        """`renames` is a list such as "rail.review=desk,rail.commands.raw=orders", by default name.

        With `shadow_name`, only the inputs are the live topics. No rename applies to the others.
        """
        pairs = (item.partition("=") for item in renames.split(",") if item.strip())
        unused_renames = {old.strip(): new.strip() for old, _, new in pairs}

        def resolve_name(suffix: str) -> str:
            topic_name = unused_renames.pop(f"rail.{suffix}", f"{prefix}.{suffix}")
            if shadow_name and not suffix.endswith(".raw"):
                topic_name = f"{prefix}.{SHADOW_INFIX}.{shadow_name}.{suffix}"
            if not _LEGAL_NAME.fullmatch(topic_name):
                raise SetupError(
                    f"{topic_name!r} cannot be the name of rail.{suffix}: Kafka allows ASCII letters, "
                    "digits, `.`, `_` and `-`. Check --topics and --topic-prefix."
                )
            return topic_name

        self.inputs = {task: resolve_name(f"{task}.raw") for task in TASKS}
        self.outputs = {task: resolve_name(f"{task}.{spec.output_suffix}") for task, spec in TASKS.items()}
        grades = [grade for spec in TASKS.values() if spec.alerts for grade in spec.alerts.grades]
        self.alerts = {grade: resolve_name(f"alerts.{grade.replace('_', '-')}") for grade in grades}
        self.ungraded = resolve_name(f"alerts.{UNGRADED}")
        self.possible: str | None = resolve_name("alerts.possible")  # see `exclude_topics`
        self.review = resolve_name("review")
        self.dead_letter = resolve_name("dead-letter")
        # Only the server writes these.
        self.decisions = resolve_name("review.decisions")
        self.changes = resolve_name("incidents.changes")
        self.conflicts = resolve_name("commands.conflicts")
        if unused_renames:
            raise SetupError(
                f"--topics renames {', '.join(unused_renames)}, which is no topic's default name."
            )
        all_topics = [*self.list_task_topics(TASKS), *self.list_server_topics()]
        for topic in self.inputs.values():
            if all_topics.count(topic) > 1:
                raise SetupError(f"The input topic {topic} has a second use. Give it a unique name.")

    def list_alert_topics(self) -> list[str]:
        """Omits the topic of possible alerts, since each of its records also has an alert or a notice."""
        return [*self.alerts.values(), self.ungraded]

    def list_optional_topics(self, optional_tasks: Iterable[str]) -> list[str]:
        """A worker starts without these, so that an upgrade needs no new topics."""
        names = [name for task in optional_tasks for name in (self.inputs[task], self.outputs[task])]
        return [*names, *filter(None, [self.possible])]

    def exclude_topics(self, unavailable: Collection[str]) -> Self:
        """Returns a copy that routes no record to an optional topic in `unavailable`."""
        topics = copy(self)
        topics.possible = None if self.possible in unavailable else self.possible
        return topics

    def list_server_topics(self) -> list[str]:
        return [self.decisions, self.changes, self.conflicts]

    def list_output_topics(self, tasks: Iterable[str]) -> list[str]:
        return [name for name in self.list_task_topics(tasks) if name not in self.inputs.values()]

    def list_task_topics(self, tasks: Iterable[str]) -> list[str]:
        names = [self.review, self.dead_letter]
        for task in tasks:
            names += [self.inputs[task], self.outputs[task]]
            if TASKS[task].alerts:
                names += [*self.list_alert_topics(), *filter(None, [self.possible])]
        return names
