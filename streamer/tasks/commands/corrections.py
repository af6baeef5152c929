"""Converts a corrected command record into training rows."""

from collections.abc import Mapping
from typing import Any

from streamer.config.groups import TaskSettings
from streamer.errors import InvalidInputError
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.labels import build_validation_lexer, parse_labelled_command
from streamer.tasks.commands.preprocessing.items import ItemLocation
from streamer.tasks.commands.preprocessing.layout import parse_layout
from streamer.tasks.commands.schema import ACTION_KINDS
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.labels import validate_training_rows


def convert_correction(correction: Mapping[str, Any], task: CommandTask) -> list[dict[str, Any]]:
    """Raises InvalidInputError("not_trainable") for a row that `railstream train` would refuse."""
    rows = _split_correction(correction)
    lexer = build_validation_lexer(validate_training_rows(rows, parse_labelled_command))
    validate_training_rows(rows, lambda row: align_command(parse_labelled_command(row), lexer))
    return rows


def list_choices(settings: TaskSettings) -> dict[str, Any]:
    return {"kinds": ACTION_KINDS}


def _split_correction(correction: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The parser trains on single items. A document gives the items in `changed`, or all if unset."""
    text, actions, issued_at = (correction.get(key) for key in ("text", "actions", "issued_at"))
    unsplit = [{"text": text, "issued_at": issued_at, "actions": actions}]
    if not (
        isinstance(text, str)
        and isinstance(actions, list)
        and all(isinstance(action, dict) for action in actions)
    ):
        return unsplit  # validation names the invalid field
    layout = parse_layout(text)
    items: dict[int | None, list[ItemLocation]] = {}
    for item in layout.items:
        items.setdefault(item.number, []).append(item)
    if len(items) <= 1 or not (layout.is_whole_command() or any("item" in action for action in actions)):
        return unsplit
    if any(action.get("item") not in list(items) for action in actions):
        raise InvalidInputError(
            "not_trainable", "each action of a whole command needs the number of one of its items"
        )
    changed_numbers = [number for number in items if number in (correction.get("changed") or items)]
    if not changed_numbers:
        raise InvalidInputError("not_trainable", "`changed` names none of the command's items")
    return [
        {
            "id": f"item {number}",
            "text": layout.join_source_text(items[number]),
            "issued_at": issued_at,
            "actions": [action for action in actions if action.get("item") == number],
        }
        for number in changed_numbers
    ]
