"""Reads a message's bytes: a JSON object with a `text`, or plain text."""

import json
import re
from contextlib import suppress
from typing import Any

import orjson

from streamer.errors import InvalidInputError
from streamer.pipeline.aliases import STANDARD_KEYS, TEXT_ERROR, WARNINGS, Fields, resolve_aliases
from streamer.pipeline.framing import read_framed_json, unwrap_envelope
from streamer.pipeline.issued_at import IssueTime, read_issue_time
from streamer.pipeline.messages import InputMessage
from streamer.schema.limits import MAX_ID_CHARACTERS, MAX_MESSAGE_BYTES, MAX_TEXT_CHARACTERS
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import TaskRequest
from streamer.text.json_nesting import MAX_DEPTH, build_depth_error, exceeds_depth, truncate_json

_BEYOND_64_BITS = re.compile(r"[0-9]{19}")
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_message(message: InputMessage, task: str) -> Fields:
    if message.read_error:
        raise message.read_error
    return decode_value(message.value, message.encoding, task)


def decode_value(value: bytes, encoding: str, task: str) -> Fields:
    """The message as an object with the standard keys. Its `id` and `meta` are ready to go into a record.

    `task` selects the spellings of the keys. For a task with alerts, an unusable `id` or `meta` is
    removed and listed under WARNINGS, so that the alert is still raised. Other tasks reject the message.
    """
    if len(value) > MAX_MESSAGE_BYTES:
        raise InvalidInputError(
            "message_too_large", f"the message is over the limit of {MAX_MESSAGE_BYTES:,} bytes"
        )
    if value and not value[0] and (framed := read_framed_json(value, encoding)):
        return _read_object(framed, task)
    try:
        content = value.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise _build_encoding_error(encoding, f"byte {error.start} cannot be decoded") from None
    if "\0" in content:
        raise _build_encoding_error(encoding, "the value holds a zero byte, as UTF-16 and Avro do")
    return _read_content(content, task)


def read_request(fields: Fields, timestamp: int | None) -> TaskRequest:
    return build_request(fields, read_issue_time(fields, timestamp))


def build_request(fields: Fields, issue_time: IssueTime) -> TaskRequest:
    text = fields.get("text")
    if not isinstance(text, str) or not text or text.isspace():
        raise InvalidInputError(
            "missing_text", fields.get(TEXT_ERROR, "`text` must be a string that is not blank")
        )
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InvalidInputError(
            "text_too_long", f"`text` has {len(text):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}"
        )
    return TaskRequest(
        text, issue_time.issued_on, issue_time.received_on, issue_time.other_days, issue_time.issued_at
    )


def _build_encoding_error(encoding: str, problem: str) -> InvalidInputError:
    return InvalidInputError(
        "not_utf8" if encoding == "utf-8" else "bad_encoding",
        f"{problem}; use {encoding.upper()}, or set --topic-encoding for a topic or --encoding for a file",
    )


def _read_content(content: str, task: str) -> Fields:
    first_character = content.lstrip()[:1]
    if first_character == "{":
        return _read_object(content, task)
    if first_character in ("[", '"'):
        try:
            parsed = orjson.loads(content)
        except orjson.JSONDecodeError:
            if first_character == "[" and truncate_json(content) != content:
                raise build_depth_error() from None
            return {"text": content}  # plain text may open this way too, as in "[郑州-开封]工程车57007"
        if isinstance(parsed, str):
            return _read_content(parsed, task)
        raise InvalidInputError("not_an_object", "the value is a JSON array; send one object per message")
    return {"text": content}


def _read_object(content: str, task: str) -> Fields:
    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        fields = _recover_object(content, task, error)
        is_recovered = True
    else:
        is_recovered = False
        if not STANDARD_KEYS.issuperset(fields):
            if isinstance(payload := unwrap_envelope(fields), str):
                return _read_content(payload, task)
            fields = _standardize_keys(payload, task)
    if (sender_id := fields.get("id")) is not None and not _is_valid_id(sender_id):
        detail = f"`id` must be a 64-bit integer or a string of up to {MAX_ID_CHARACTERS:,} characters"
        _discard_field(fields, "id", InvalidInputError("bad_id", detail), task)
    if "row_number" in fields and not _is_valid_id(fields["row_number"]):
        del fields["row_number"]
    if (meta := fields.get("meta")) is not None:
        try:
            if is_recovered:
                serialized = _serialize_exactly(meta)
            elif _BEYOND_64_BITS.search(content):  # orjson has rounded such an integer to a float
                exact_fields = _standardize_keys(unwrap_envelope(_parse_leniently(content)), task)
                serialized = _serialize_exactly(exact_fields["meta"])
            else:
                serialized = _serialize_meta(meta)
            fields["meta"] = orjson.Fragment(serialized)
        except InvalidInputError as error:
            _discard_field(fields, "meta", error, task)
    return fields


def _recover_object(content: str, task: str, error: orjson.JSONDecodeError) -> Fields:
    """orjson rejects an entire object for one value: NaN, half a surrogate pair, or excessive depth."""
    syntax_error = InvalidInputError("broken_json", f"{error.msg} at character {error.pos}")
    try:
        parsed = _parse_leniently(content)
    except ValueError:
        raise syntax_error from None
    if not TASKS[task].alerts:
        raise build_depth_error() if exceeds_depth(parsed) else syntax_error
    fields = _standardize_keys(unwrap_envelope(parsed), task)
    if isinstance(text := fields.get("text"), str) and _SURROGATE.search(text):
        raise syntax_error
    return fields


def _parse_leniently(content: str) -> Any:
    return json.loads(truncate_json(content), parse_int=_parse_integer)


def _parse_integer(digits: str) -> int | float:
    with suppress(ValueError):  # more digits than Python converts
        return int(digits)
    return float("inf")


def _standardize_keys(payload: object, task: str) -> Fields:
    if not isinstance(payload, dict):
        raise InvalidInputError(
            "not_an_object", "the `payload` of a Kafka Connect envelope must be an object or a string"
        )
    return resolve_aliases(payload, task)


def _is_valid_id(value: object) -> bool:
    if type(value) is str:
        return len(value) <= MAX_ID_CHARACTERS and (value.isascii() or not _SURROGATE.search(value))
    return type(value) is int and -(2**63) <= value < 2**64


def _serialize_meta(meta: object) -> bytes:
    try:
        serialized = orjson.dumps(meta)
    except orjson.JSONEncodeError:
        raise build_depth_error("`meta`") from None
    may_be_deep = len(serialized) > MAX_DEPTH and serialized.count(b"[") + serialized.count(b"{") > MAX_DEPTH
    if may_be_deep and exceeds_depth(meta):
        raise build_depth_error("`meta`")
    return serialized


def _serialize_exactly(meta: object) -> bytes:
    if exceeds_depth(meta):
        raise build_depth_error("`meta`")
    try:
        return json.dumps(meta, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()
    except ValueError:
        raise InvalidInputError(
            "broken_json", "`meta` holds NaN, an infinite number or half a surrogate pair"
        ) from None


def _discard_field(fields: Fields, name: str, error: InvalidInputError, task: str) -> None:
    if not TASKS[task].alerts:
        raise error
    del fields[name]
    fields.setdefault(WARNINGS, []).append(f"{error.cause}: the value was ignored; {error.detail}")
