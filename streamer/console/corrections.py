"""Converts a corrected record to training rows, using its task's `corrections_module`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from streamer.config.groups import TaskSettings
from streamer.errors import InvalidInputError
from streamer.tasks.protocol import AnyTask
from streamer.tasks.spec import TaskSpec

CORRECTION_SCHEMA = "correction.v1"


def build_training_rows(task: AnyTask, correction: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Raises InvalidInputError for a correction that `railstream train` would reject."""
    if not task.spec.corrections_module:
        raise InvalidInputError("not_trainable", f"the task {task.spec.name} takes no corrections")
    rows = import_module(task.spec.corrections_module).convert_correction(correction, task)
    return [{"schema": CORRECTION_SCHEMA, **row} for row in rows]


def list_correction_choices(spec: TaskSpec, settings: TaskSettings) -> dict[str, Any]:
    """Loads no model, because every page view calls it."""
    return import_module(spec.corrections_module).list_choices(settings) if spec.corrections_module else {}
