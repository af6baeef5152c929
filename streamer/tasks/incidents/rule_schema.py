"""Validates the structure of a parsed rule table file."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from streamer.tasks.incidents.facts.findings import MEASURES, SETTINGS, FactValues
from streamer.tasks.incidents.schema import GRADES

FORMAT_VERSIONS = (1, 2)  # format 2 adds `adjustments`
_CHOICES = {"grade": GRADES[1:], **SETTINGS}
_ERROR_KEY = re.compile(r" - at `\$\.(\w+)")

Name = Annotated[str, Meta(min_length=1)]
Threshold = Annotated[int, Meta(gt=0)] | Annotated[float, Meta(gt=0)]

_ConditionEntry = msgspec.defstruct(
    "_ConditionEntry",
    [
        *((name, Threshold, UNSET) for name in MEASURES),
        *((name, Literal[choices], UNSET) for name, choices in SETTINGS.items()),
    ],
    forbid_unknown_fields=True,
)
_ConditionTable = dict[str, object]


class RuleEntry(Struct, forbid_unknown_fields=True):
    grade: str
    text: Name
    item: Name | UnsetType = UNSET
    events: list[Name] = []
    when: _ConditionTable | Annotated[list[_ConditionTable], Meta(min_length=1)] = {}
    confirmed: object = True  # format 1 treats every value except `false` as true

    def __post_init__(self) -> None:
        if self.grade not in _CHOICES["grade"]:
            raise ValueError(f"`grade` must be one of {', '.join(_CHOICES['grade'])}")

    def parse_conditions(self) -> tuple[FactValues, ...]:
        """Keeps the key order and number types of `when`, because records copy it."""
        conditions = self.when if isinstance(self.when, list) else [self.when]
        for condition in conditions:
            convert_table(condition, _ConditionEntry)
        return tuple(msgspec.convert(conditions, list[dict[str, int | float | str]]))


class Adjustment(Struct, forbid_unknown_fields=True, frozen=True):
    """Changes the facts before the rules are applied, if all the settings in `when` hold."""

    text: Name
    when: Annotated[dict[str, str], Meta(min_length=1)]
    subtract: dict[str, Threshold] = {}
    assign: dict[str, str] = {}
    confirmed: bool = True

    def __post_init__(self) -> None:
        for values in (self.when, self.subtract, self.assign):
            convert_table(values, _ConditionEntry)


class RuleFile(Struct, forbid_unknown_fields=True):
    format: object  # checked first by `parse_rule_file`, since another format has other keys
    version: Name
    rules: Annotated[
        list[object], Meta(min_length=1)
    ]  # converted one at a time, so that errors name the rule
    adjustments: list[Adjustment] = []
    busy_trunks: list[Name] = []
    passenger_dedicated: list[Name] = []
    groups: dict[str, object] | Annotated[list[object], Meta(max_length=0)] | Literal[""] = {}

    def parse_groups(self) -> dict[str, list[str]]:
        groups = {}
        for name, events in self.groups.items() if isinstance(self.groups, dict) else ():
            try:
                groups[name] = msgspec.convert(events, list[Name])
            except msgspec.ValidationError as error:
                raise ValueError(f"group `{name}` must be a list of event names: {error}") from error
        return groups


def parse_rule_file(content: Mapping[str, object]) -> RuleFile:
    if content.get("format") not in FORMAT_VERSIONS:
        raise ValueError(f"`format` must be {' or '.join(map(str, FORMAT_VERSIONS))} in this release")
    return convert_table(content, RuleFile)


def convert_table[StructT: Struct](table: object, struct_type: type[StructT]) -> StructT:
    """Raises ValueError with msgspec's message, plus the valid keys or values, which msgspec omits."""
    try:
        return msgspec.convert(table, struct_type)
    except msgspec.ValidationError as error:
        message = str(error)
        if "unknown field" in message:
            message += f"; the keys are {', '.join(struct_type.__struct_fields__)}"
        elif (key := _ERROR_KEY.search(message)) and key[1] in _CHOICES:
            message += f"; `{key[1]}` must be one of {', '.join(_CHOICES[key[1]])}"
        raise ValueError(message) from error
