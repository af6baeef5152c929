"""Converts a corrected literature record into training rows."""

from collections.abc import Mapping
from typing import Any

from streamer.config.groups import TaskSettings
from streamer.tasks.literature.task import MAX_CHARACTERS, LiteratureTask
from streamer.tasks.summary_labels import convert_summary_correction


def convert_correction(correction: Mapping[str, Any], task: LiteratureTask) -> list[dict[str, Any]]:
    """Raises InvalidInputError("not_trainable") for a row that `railstream train` would refuse."""
    return convert_summary_correction(correction, "literature", MAX_CHARACTERS)


def list_choices(settings: TaskSettings) -> dict[str, Any]:
    return {}
