"""Converts a corrected hazard record into training rows."""

from collections.abc import Mapping
from typing import Any

from streamer.config.groups import TaskSettings
from streamer.tasks.hazards.labels import parse_finding
from streamer.tasks.hazards.spec import SPEC
from streamer.tasks.hazards.task import HazardTask
from streamer.tasks.labels import validate_training_rows
from streamer.tasks.registry import find_model


def convert_correction(correction: Mapping[str, Any], task: HazardTask) -> list[dict[str, Any]]:
    """Raises InvalidInputError("not_trainable") for a row that `railstream train` would refuse."""
    label = correction.get("label")
    route = task.get_route(label if isinstance(label, str) else None)
    rows = [{"text": correction.get("text"), "label": label, **route._asdict()}]
    validate_training_rows(rows, parse_finding)
    return rows


def list_choices(settings: TaskSettings) -> dict[str, Any]:
    return {"labels": find_model(SPEC.name, settings.models).config["labels"]}
