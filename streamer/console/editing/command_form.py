"""The editor of a command record."""

import re
from contextlib import suppress
from typing import Any, get_args

from streamer.console.editing import command_values as values
from streamer.console.editing.common_values import CHOICE, DATE_TIME, FLAG, INTEGER, WORD_LIST, WORDS
from streamer.console.editing.model import Draft, EditContext, Field, FieldError, Form, normalize_written
from streamer.schema.envelope import Span
from streamer.tasks.commands.schema import ACTION_KINDS, BASE_KINDS, MODAL_KINDS, Direction, TrainClass
from streamer.tasks.commands.values.stock import parse_stock

_OPTIONAL_TYPES = {
    "line": WORDS,
    "km_from_m": values.POST,
    "km_to_m": values.POST,
    "speed_kmh": values.SPEED,
    "tracks": values.TRACKS,
    "switches": values.SWITCHES,
    "start_time": values.TIME,
    "end_time": values.TIME,
    "start_train": values.TRAIN,
    "daily": FLAG,
    "nth_train": values.NTH_TRAIN,
    "excepted": WORDS,
    "condition": WORDS,
    "stock": values.STOCK,
    "units": values.UNITS,
    "previous_stock": values.STOCK,
    "revokes": values.COMMAND_NUMBER,
    "revokes_date": values.DATE,
    "revokes_issuer": values.STATION,
    "revokes_item": values.ITEM_NUMBERS,
    "reason": WORDS,
    "applicant": WORDS,
    "route": values.ROUTE,
    "timetable": values.TIMETABLES,
    "consist": values.CONSIST,
    "capacity": values.CAPACITY,
    "item": INTEGER,
}
_OPTIONAL_CHOICES = {
    "direction": get_args(Direction),
    "train_class": get_args(TrainClass),
    "starts": ("receipt", "train"),
    "ends": ("further_order",),
}
_MAX_SPAN_CANDIDATES = 200


def _complete_action(action: dict[str, Any], draft: Draft, form: Form, context: EditContext) -> None:
    """A reviewed action has no review reasons, and each edited value has its own span or none."""
    spans = draft.base.get("spans")
    spans = dict(spans) if isinstance(spans, dict) else {}
    edited = [each for each in form.fields if action.get(each.name) != draft.base.get(each.name)]
    for name in ("review", *(each.name for each in edited)):
        spans.pop(name, None)
    for field in edited:
        if field.name in action and (span := _find_span(field, action, draft, context)):
            spans[field.name] = [span]
    written_stock = "".join(normalize_written(draft.written.get("stock", "")).split())
    if written_stock and "units" not in draft.written and (units := parse_stock(written_stock)[1]):
        action["units"] = units
        spans.pop("units", None)
        spans |= {"units": spans["stock"]} if "stock" in spans else {}
    action.update(spans=spans, status="ok", review=[])


def _find_span(field: Field, action: dict[str, Any], draft: Draft, context: EditContext) -> Span | None:
    """The one span whose words give the field's value. A value that the text repeats gets no span."""
    if field.type in (CHOICE, FLAG, INTEGER):
        return None
    pattern = field.type.pattern or re.escape(normalize_written(draft.written[field.name].strip()))
    spans = []
    for count, match in enumerate(re.finditer(pattern, context.normalized_text)):
        if count == _MAX_SPAN_CANDIDATES:
            return None
        with suppress(FieldError):
            words = context.text[match.start() : match.end()]
            if field.type.parse(words, context, action) == action[field.name]:
                spans.append(list(match.span()))
    return spans[0] if len(spans) == 1 else None


_ACTION_FORM = Form(
    "actions",
    [
        Field("kind", CHOICE, ACTION_KINDS, is_required=True),
        Field(
            "of",
            CHOICE,
            parent="kind",
            options_by_parent=dict.fromkeys(MODAL_KINDS, BASE_KINDS),
            is_required=True,
        ),
        Field("trains", values.TRAINS),
        Field("dates", values.DATES),
        Field("from", values.STATION),
        Field("to", values.STATION),
        *(Field(name, CHOICE, options, is_common=False) for name, options in _OPTIONAL_CHOICES.items()),
        *(Field(name, value_type, is_common=False) for name, value_type in _OPTIONAL_TYPES.items()),
    ],
    complete=_complete_action,
)
_HEADER_TYPES = {
    "number": values.COMMAND_NUMBER,
    "title": WORDS,
    "date": values.DATE,
    "time": values.TIME,
    "issuer": WORDS,
    "recipients": WORD_LIST,
    "copies": WORD_LIST,
}
COMMAND_FORM = Form(
    "commands",
    [Field("issued_at", DATE_TIME, is_common=False, build_empty=lambda: None)],
    [
        _ACTION_FORM,
        Form("remarks", [Field("item", INTEGER, is_common=False)], quote_keys=("text", "span")),
        Form(
            "header",
            [Field(name, value_type, is_common=False) for name, value_type in _HEADER_TYPES.items()],
            is_list=False,
        ),
    ],
)
