"""Checks a corrected record against its task's record type, and names the field that is wrong."""

import re
from collections.abc import Mapping
from datetime import date
from functools import cache
from typing import Annotated, Any, NotRequired, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from streamer.schema.envelope import SchemaKeywords, TaskRecord
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.times import parse_ms

MAX_INTEGER = 10**15  # sums of figures must fit 64 bits
_CLOCK_TIME = re.compile(r"(?:[01]\d|2[0-3]):[0-5]\d|24:00", re.ASCII)
_ERROR_PATH = re.compile(r" - at `\$(.*)`$")
_NAMED_FIELD = re.compile(r"(?:missing required|unknown) field `(.*?)`")


@cache
def get_field_types(typed_dict: type) -> dict[str, Any]:
    return get_type_hints(typed_dict, include_extras=True)


def list_task_fields(record_type: type) -> list[str]:
    return [name for name in get_field_types(record_type) if name not in get_field_types(TaskRecord)]


def convert_validation_error(error: msgspec.ValidationError, code: ErrorCode) -> ApiError:
    """msgspec's `$.actions[0].trains` becomes the field actions.0.trains."""
    message = str(error)
    path = re.findall(r"\w+", match[1]) if (match := _ERROR_PATH.search(message)) else []
    return ApiError(code, message, ".".join(path + _NAMED_FIELD.findall(message)) or None)


def build_field_error(field: str, problem: str) -> ApiError:
    return ApiError(ErrorCode.INVALID_RECORD, f"`{field}` {problem}", field)


def validate_fields(record: Mapping[str, Any], record_type: type, names: list[str]) -> None:
    """Checks the types in `record`, and in the fields `names` also the keys and the allowed values."""
    try:
        msgspec.convert(record, record_type)
    except msgspec.ValidationError as error:
        raise convert_validation_error(error, ErrorCode.INVALID_RECORD) from None
    for name in names:
        _validate_value(record[name], get_field_types(record_type)[name], name)


def _validate_value(value: Any, annotation: Any, path: str) -> None:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if value is None:
        return
    if type(value) is int and not 0 <= value <= MAX_INTEGER:
        raise build_field_error(path, f"must be from 0 to {MAX_INTEGER:,}")
    if isinstance(value, str):
        _validate_time(value, path)
    if is_typeddict(annotation):
        for name, item in value.items():
            if name not in get_field_types(annotation):
                raise build_field_error(f"{path}.{name}", "is not a field of the record")
            _validate_value(item, get_field_types(annotation)[name], f"{path}.{name}")
    elif origin is list:
        for index, item in enumerate(value):
            _validate_value(item, arguments[0], f"{path}.{index}")
    elif origin is dict:
        for name, item in value.items():
            _validate_value(item, arguments[1], f"{path}.{name}")
    elif origin in (Annotated, NotRequired) or arguments[1:] == (type(None),):
        _validate_value(value, arguments[0], path)
        for extra in arguments[1:]:
            if isinstance(extra, SchemaKeywords):
                _validate_keywords(value, extra.keywords, path)


def _validate_keywords(value: Any, keywords: Mapping[str, Any], path: str) -> None:
    if "enum" in keywords and value not in keywords["enum"]:
        raise build_field_error(path, f"must be one of {', '.join(keywords['enum'])}")
    if "minItems" in keywords and not keywords["minItems"] <= len(value) <= keywords["maxItems"]:
        raise build_field_error(path, f"must have {keywords['minItems']} items")
    if "minimum" in keywords and not keywords["minimum"] <= value <= keywords["maximum"]:
        raise build_field_error(path, f"must be from {keywords['minimum']} to {keywords['maximum']}")
    if keywords.get("format") == "date" and not _is_iso_date(value):
        raise build_field_error(path, "must be a date such as 2026-03-05")


def _validate_time(value: str, path: str) -> None:
    name = path.rpartition(".")[2]
    if name in ("start_time", "end_time", "time") and not _CLOCK_TIME.fullmatch(value):
        raise build_field_error(path, "must be a time such as 08:30")
    if name in ("issued_at", "occurred_at"):
        try:
            parse_ms(value)
        except ValueError:
            raise build_field_error(
                path, "must be an ISO date or time, such as 2026-03-05T08:30+08:00"
            ) from None


def _is_iso_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
