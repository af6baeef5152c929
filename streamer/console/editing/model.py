"""The types that describe an editor's form, and the state of a form that is being edited."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any

import msgspec

from streamer.text.normalization import normalize_characters


class FieldError(Exception):
    """A written value is invalid. `code` is a key of the console's translated errors."""

    def __init__(self, code: str = "invalid_value") -> None:
        super().__init__(code)
        self.code = code


def normalize_written(written: str) -> str:
    """Gives the form that the value parsers expect. Preserves the length."""
    return "".join(each.upper() if each.isascii() else each for each in normalize_characters(written))


@dataclass
class EditContext:
    text: str
    issued_on: date | None

    @cached_property
    def normalized_text(self) -> str:
        return normalize_written(self.text)


@dataclass(frozen=True)
class ValueType:
    name: str  # selects the page's control, and the format in which it displays a value
    # Receives the written value, the context and the preceding fields of the same object. Raises FieldError.
    parse: Callable[[str, EditContext, Mapping[str, Any]], Any]
    example: str = ""
    pattern: str = ""  # finds the values of this type in a normalized text


@dataclass(frozen=True)
class Field:
    name: str
    type: ValueType
    options: Sequence[str] = ()  # the only allowed values
    parent: str = ""  # a preceding field whose value selects an entry of `options_by_parent`
    options_by_parent: Mapping[str, Sequence[str]] = field(default_factory=dict)
    suggestions: Sequence[str] = ()
    is_required: bool = False
    is_common: bool = True  # displayed even if it is empty
    build_empty: Callable[[], Any] | None = None  # without it, an empty field is omitted

    def get_options(self, values: Mapping[str, Any]) -> Sequence[str]:
        return self.options_by_parent.get(str(values.get(self.parent)), ()) if self.parent else self.options


class Draft(msgspec.Struct):
    """One object of a record in an editor. A field that is not in `written` keeps its value from `base`."""

    base: dict[str, Any] = {}
    written: dict[str, str] = {}
    selection: tuple[int, int] | None = None  # the span that the reviewer selected for the object's quote
    children: dict[str, list[Draft]] = {}


@dataclass(frozen=True)
class Form:
    """The editable fields of a record, or of the objects in one of its fields."""

    name: str
    fields: Sequence[Field]
    children: Sequence[Form] = ()
    is_list: bool = True  # otherwise the field holds one object or null
    quote_keys: Sequence[str] = ()  # which of `span`, `start`, `end` and `text` locate the object in the text
    is_quote_optional: bool = False  # without a quote, the span is [0, 0]
    # Updates the fields that depend on the edited ones.
    complete: Callable[[dict[str, Any], Draft, Form, EditContext], None] | None = None
