"""Validates a labelled command: `text`, `issued_at` and the expected `actions`."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, cast, get_args

import orjson

from streamer.tasks.commands.preprocessing.lexer import Lexer
from streamer.tasks.commands.preprocessing.vocabulary import Vocabulary
from streamer.tasks.commands.schema import (
    ACTION_KINDS,
    BASE_KINDS,
    MODAL_KINDS,
    ActionFields,
    Direction,
    TrainClass,
)
from streamer.tasks.registry import find_model
from streamer.tasks.spec import TaskRequest
from streamer.text.date_formats import parse_issued_at
from streamer.text.json_nesting import build_depth_error, exceeds_depth
from streamer.text.normalization import normalize_characters

ACTION_FIELD_TYPES = {
    **dict.fromkeys(("trains", "dates", "units", "tracks", "switches"), list),
    **dict.fromkeys(("km_from_m", "km_to_m", "speed_kmh", "nth_train"), int),
    **dict.fromkeys(("from", "to", "stock", "previous_stock", "direction", "revokes"), str),
    **dict.fromkeys(("start_time", "end_time", "revokes_date", "revokes_issuer", "revokes_item"), str),
    **dict.fromkeys(("of", "condition", "excepted", "train_class", "starts", "start_train", "ends"), str),
    "daily": bool,
}
_ALLOWED_VALUES = {
    "of": BASE_KINDS,
    "direction": get_args(Direction),
    "train_class": get_args(TrainClass),
    "starts": ("receipt", "train"),
    "ends": ("further_order",),
}
_TYPE_DESCRIPTIONS = {
    list: "a list of strings",
    int: "a whole number",
    str: "a string",
    bool: "true or false",
}


@dataclass(frozen=True)
class LabelledCommand:
    id: object
    request: TaskRequest
    actions: list[ActionFields]
    is_unsupported: bool = False  # no action can hold the command, so the correct result is review


def parse_labelled_command(row: dict[str, Any]) -> LabelledCommand:
    is_unsupported = row.get("review") is True
    actions = [] if is_unsupported else row.get("actions")
    if actions is None and "kind" in row:
        actions = [_parse_action_row(action_row) for action_row in (row, *row.get("further_rows", ()))]
    elif isinstance(actions, str):
        with suppress(orjson.JSONDecodeError):
            actions = orjson.loads(actions)
    if not isinstance(actions, list) or not all(isinstance(action, dict) for action in actions):
        raise ValueError("`actions` must be a list of objects, which is empty if the text orders nothing")
    if exceeds_depth(actions):
        raise build_depth_error("`actions`")
    issued_on = parse_issued_at(row["issued_at"]) if row.get("issued_at") else None
    row_id = row.get("id", row.get("row_number"))
    return LabelledCommand(
        row_id,
        TaskRequest(row["text"], issued_on),
        [_validate_action(action) for action in actions],
        is_unsupported,
    )


def _parse_action_row(row: dict[str, Any]) -> dict[str, Any]:
    action = {"kind": str(row["kind"]).lower()}
    return action | {name: _parse_cell(name, row[name]) for name in ACTION_FIELD_TYPES if name in row}


def _parse_cell(name: str, cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    if ACTION_FIELD_TYPES[name] is list:
        values = re.findall(r"[^\s、,，;；]+", cell)
        return [parse_issued_at(day).isoformat() for day in values] if name == "dates" else values
    if ACTION_FIELD_TYPES[name] is bool:
        return {"true": True, "false": False}.get(cell.lower(), cell)
    if time := re.fullmatch(r"(\d\d?)(:\d\d)(:00)?", cell):  # as Excel saves 08:30
        return time[1].zfill(2) + time[2]
    return int(cell) if ACTION_FIELD_TYPES[name] is int and cell.isdecimal() else cell


def _validate_action(action: dict[str, Any]) -> ActionFields:
    """Removes empty values. Raises ValueError for an unknown kind or a value of the wrong type."""
    if action.get("kind") not in ACTION_KINDS:
        raise ValueError(
            f"{action.get('kind')!r} is no kind of action; the kinds are {', '.join(ACTION_KINDS)}"
        )
    action = {name: value for name, value in action.items() if value not in (None, [], "")}
    for name in action.keys() & ACTION_FIELD_TYPES.keys():
        value, expected_type = action[name], ACTION_FIELD_TYPES[name]
        if type(value) is not expected_type or (
            isinstance(value, list) and not all(isinstance(element, str) for element in value)
        ):
            raise ValueError(f"`{name}` must be {_TYPE_DESCRIPTIONS[expected_type]}")
        if name in _ALLOWED_VALUES and value not in _ALLOWED_VALUES[name]:
            raise ValueError(f"`{name}` is {value!r}; it must be one of {', '.join(_ALLOWED_VALUES[name])}")
    if ("of" in action) != (action["kind"] in MODAL_KINDS):
        raise ValueError(f"`of` must be given for {', '.join(MODAL_KINDS)}, and for no other kind")
    try:
        if "dates" in action:
            action["dates"] = sorted({date.fromisoformat(day).isoformat() for day in action["dates"]})
    except ValueError as error:
        raise ValueError("`dates` must be ISO dates, such as 2026-03-05") from error
    return cast(ActionFields, action)


def extend_vocabulary(vocabulary: Vocabulary, commands: Sequence[LabelledCommand]) -> Vocabulary:
    """Adds the unknown characters that recur in a user's commands outside their place names."""
    counts: Counter[str] = Counter()
    for command in commands:
        names = "".join(action.get("from", "") + action.get("to", "") for action in command.actions)
        tokens = vocabulary.lexer.tokenize(normalize_characters(command.request.text))
        counts.update(
            {character for token in tokens if token.type == "unknown" for character in token.text}
            - set(names)
        )
    recurring = {character for character, count in counts.items() if count >= 2 and character.isalpha()}
    return replace(vocabulary, words=vocabulary.words + sorted(recurring - set(vocabulary.words)))


def build_validation_lexer(commands: Sequence[LabelledCommand]) -> Lexer:
    """The starter model's lexer, extended with the characters that training on `commands` would add."""
    vocabulary = extend_vocabulary(Vocabulary.load(find_model("commands", None).path), commands)
    return Lexer(vocabulary.words, vocabulary.stations)
