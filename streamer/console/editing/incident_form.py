"""The editor of an incident record."""

from collections.abc import Mapping, Sequence
from typing import Any

from streamer.console.editing.command_values import TRAINS
from streamer.console.editing.common_values import CHOICE, DATE_TIME, FLAG, WORD_LIST, WORDS
from streamer.console.editing.model import (
    Draft,
    EditContext,
    Field,
    FieldError,
    Form,
    ValueType,
    normalize_written,
)
from streamer.tasks.incidents.fact_labels import FACT_ROLES
from streamer.tasks.incidents.facts.findings import SETTINGS
from streamer.tasks.incidents.reading.lexer import find_quantities
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, TIME_ROLES, Role
from streamer.tasks.incidents.reading.values import parse_quantity
from streamer.tasks.incidents.schema import GRADES

_FACT_RELATIONS = dict.fromkeys(FACT_ROLES, ("total", "addition"))
_MENTION_ROLES = {role.name.lower(): role for role in (*MEASURE_ROLES, *TIME_ROLES, Role.NO_CASUALTIES)}


def _parse_figure(written: str, _: EditContext, values: Mapping[str, Any]) -> int | str:
    """Parses 3, 三人, 620万元 or 2小时30分. A number without a unit is in the unit of the fact's name."""
    name = str(values.get("name", values.get("role")))
    if name in SETTINGS:
        return written
    text = "".join(normalize_written(written).split())
    quantities, role = find_quantities(text), FACT_ROLES.get(name) or _MENTION_ROLES.get(name)
    if len(quantities) > 1:
        raise FieldError("one_value_expected")
    if not quantities or role is None or not (parsed := parse_quantity(text, quantities[0], role)):
        raise FieldError
    if parsed.value != int(parsed.value) or text.startswith("-"):
        raise FieldError
    if parsed.high != parsed.value and not text.isdecimal():  # 十几人, 3至5人
        raise FieldError("exact_value_expected")
    return int(parsed.value)


_FIGURE = ValueType("figure", _parse_figure, "3人、620万元、2小时30分")


def _complete_fact(fact: dict[str, Any], draft: Draft, *_: object) -> None:
    """Training reads `mentions` instead of the fact, so unedited mentions must not outlast its value."""
    is_changed = any(fact.get(key) != draft.base.get(key) for key in ("name", "value"))
    if not fact["mentions"] or (is_changed and fact["mentions"] == draft.base.get("mentions")):
        del fact["mentions"]


_FACT_FORM = Form(
    "facts",
    [
        Field("name", CHOICE, [*FACT_ROLES, *SETTINGS], is_required=True),
        Field("value", _FIGURE, parent="name", options_by_parent=SETTINGS, is_required=True),
        Field("relation", CHOICE, parent="name", options_by_parent=_FACT_RELATIONS),
    ],
    [
        Form(
            "mentions",
            [
                Field("role", CHOICE, list(_MENTION_ROLES), is_required=True),
                Field("value", _FIGURE),
                Field("relation", CHOICE, ("total", "part", "addition"), is_required=True),
            ],
            quote_keys=("span",),
        )
    ],
    quote_keys=("span", "text"),
    is_quote_optional=True,  # a reviewer can learn a figure by telephone
    complete=_complete_fact,
)


def build_incident_form(items: Sequence[Mapping[str, str]]) -> Form:
    """`items` has the `item` and the `grade` of each rule."""
    items_by_grade = {grade: [each["item"] for each in items if each["grade"] == grade] for grade in GRADES}
    return Form(
        "incidents",
        [
            Field("grade", CHOICE, GRADES, is_required=True),
            Field("item", CHOICE, parent="grade", options_by_parent=items_by_grade, build_empty=lambda: None),
            Field("occurred_at", DATE_TIME, build_empty=lambda: None),
            Field("location", WORDS, build_empty=lambda: None),
            Field("trains", TRAINS, build_empty=list),
            Field("dangerous_goods", WORD_LIST, is_common=False, build_empty=list),
            Field("follow_up", FLAG, is_common=False, build_empty=bool),
            Field("retraction", FLAG, is_common=False, build_empty=bool),
        ],
        [_FACT_FORM],
    )
