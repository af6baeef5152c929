"""Converts an editor's draft to a record's fields, and collects an error for each invalid field."""

from typing import Any

import msgspec

from streamer.console.editing.common_values import CHOICE
from streamer.console.editing.model import Draft, EditContext, Field, FieldError, Form, normalize_written
from streamer.errors import InvalidInputError

MAX_VALUE_CHARACTERS = 5000
MAX_EDITED_VALUES = 500  # each one can cause a search of the whole text
QUOTE = "quote"  # the key of `Draft.written` that has the words of the object's span


def parse_draft(form: Form, draft: object, context: EditContext) -> dict[str, Any]:
    """Returns `fields`, and `errors` with a code for each path such as `actions.0.trains`."""
    try:
        root = msgspec.convert(draft, Draft)
    except msgspec.ValidationError as error:
        raise InvalidInputError("invalid_request", f"`draft` is invalid: {error}") from error
    if _count_edits(root) > MAX_EDITED_VALUES:
        raise InvalidInputError("too_many_edits", f"a draft can have {MAX_EDITED_VALUES} edited values")
    parser = _DraftParser(context)
    return {"fields": parser.parse_object(form, root, ""), "errors": parser.errors}


def _count_edits(draft: Draft) -> int:
    return len(draft.written) + sum(_count_edits(each) for group in draft.children.values() for each in group)


class _DraftParser:
    def __init__(self, context: EditContext) -> None:
        self._context = context
        self.errors: dict[str, str] = {}

    def parse_object(self, form: Form, draft: Draft, path: str) -> dict[str, Any]:
        values, error_count = dict(draft.base), len(self.errors)
        for field in form.fields:
            try:
                self._update_field(field, values, draft)
            except FieldError as error:
                self.errors[path + field.name] = error.code
        if form.quote_keys and (QUOTE in draft.written or not draft.base):
            try:
                start, end = self._locate_quote(form, draft)
                location = {"span": [start, end], "start": start, "end": end}
                location["text"] = self._context.text[start:end]
                values |= {key: location[key] for key in form.quote_keys}
            except FieldError as error:
                self.errors[path + QUOTE] = error.code
        for child_form in form.children:
            objects = [
                self.parse_object(child_form, child, f"{path}{child_form.name}.{index}.")
                for index, child in enumerate(draft.children.get(child_form.name, ()))
            ]
            values[child_form.name] = objects if child_form.is_list else next(filter(None, objects), None)
        if form.complete and len(self.errors) == error_count:
            form.complete(values, draft, form, self._context)
        return values

    def _update_field(self, field: Field, values: dict[str, Any], draft: Draft) -> None:
        options = field.get_options(values)
        is_applicable = bool(options) or field.type is not CHOICE  # `of` applies to some kinds only
        written = draft.written.get(field.name) if is_applicable else ""
        if written is not None:
            if len(written := written.strip()) > MAX_VALUE_CHARACTERS:
                raise FieldError("value_too_long")
            if written:
                values[field.name] = field.type.parse(written, self._context, values)
            elif field.build_empty:
                values[field.name] = field.build_empty()
            else:
                values.pop(field.name, None)
        value = values.get(field.name)
        if value is None and field.is_required and is_applicable:
            raise FieldError("required")
        is_edited = field.name in draft.written or field.parent in draft.written
        if is_edited and options and value is not None and value not in options:
            raise FieldError("invalid_choice")
        if is_edited and field.parent and not options and isinstance(value, str):
            raise FieldError  # a setting's value, on a fact that is now a measure

    def _locate_quote(self, form: Form, draft: Draft) -> tuple[int, int]:
        if not (quote := normalize_written(draft.written.get(QUOTE, ""))).strip():
            if form.is_quote_optional:
                return 0, 0
            raise FieldError("required")
        text = self._context.normalized_text
        if draft.selection and min(draft.selection) >= 0 and text[slice(*draft.selection)] == quote:
            return draft.selection[0], draft.selection[0] + len(quote)
        if (start := text.find(quote := quote.strip())) < 0:
            raise FieldError("quote_not_found")
        if text.find(quote, start + 1) >= 0:
            raise FieldError("quote_ambiguous")
        return start, start + len(quote)
