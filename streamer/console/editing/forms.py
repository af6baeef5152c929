"""Each task's form, and its description for the page."""

from collections.abc import Mapping
from typing import Any

from streamer.console.editing.command_form import COMMAND_FORM
from streamer.console.editing.common_values import PARAGRAPH, WORDS
from streamer.console.editing.incident_form import build_incident_form
from streamer.console.editing.model import Field, Form

_SUMMARY = Field("summary", PARAGRAPH, is_required=True)


def build_forms(choices: Mapping[str, Any]) -> dict[str, Form]:
    """`choices` is the union of the tasks' `list_choices`. A task that has no form has no editor."""
    hazard_fields = [
        Field("label", WORDS, suggestions=choices.get("labels", ()), build_empty=lambda: None),
        Field("department", WORDS, build_empty=lambda: None),
        Field("role", WORDS, build_empty=lambda: None),
    ]
    quote_keys = ("start", "end", "text")
    report_forms = [
        Form("sentences", [], quote_keys=quote_keys, complete=lambda each, *_: each.setdefault("score", 1.0)),
        Form("entities", [Field("type", WORDS, is_required=True)], quote_keys=quote_keys),
    ]
    forms = [
        COMMAND_FORM,
        build_incident_form(choices.get("items", ())),
        Form("hazards", hazard_fields),
        Form("reports", [_SUMMARY], report_forms),
        Form("literature", [_SUMMARY]),
    ]
    return {form.name: form for form in forms}


def describe_form(form: Form) -> dict[str, Any]:
    fields = [
        {
            **{name: value for name, value in vars(field).items() if name != "build_empty"},
            "type": field.type.name,
            "example": field.type.example,
        }
        for field in form.fields
    ]
    return {
        "name": form.name,
        "fields": fields,
        "children": list(map(describe_form, form.children)),
        "is_list": form.is_list,
        "has_quote": bool(form.quote_keys),
    }
