"""Removes what serialisers put around a message: a schema registry's frame, and Kafka Connect's envelope."""

import re
from contextlib import suppress

from streamer.errors import InvalidInputError

_JSON_OBJECT = re.compile(r'\ufeff?\s*\{\s*["}]')
_ENVELOPE_KEYS = frozenset(("schema", "payload"))


def read_framed_json(value: bytes, encoding: str) -> str | None:
    """The JSON after magic byte 0 and a schema id of 4 or 8 bytes. None if `value` has no such frame."""
    # UTF-16 text can start with one zero byte, but not with two. A schema id below 2**24 gives two.
    is_certainly_framed = value.startswith(b"\0\0") and len(value) > 5
    if not is_certainly_framed and (not value.startswith(b"\0") or encoding.startswith("utf-16")):
        return None
    for header_size in (5, 9) if value.startswith(bytes(5)) else (5,):
        # The registries' serialisers write UTF-8, whatever the topic's other producers write.
        for payload_encoding in dict.fromkeys(("utf-8", encoding)):
            with suppress(UnicodeDecodeError):
                content = value[header_size:].decode(payload_encoding)
                if _JSON_OBJECT.match(content) and "\0" not in content:
                    return content.removeprefix("\ufeff")
    if is_certainly_framed:
        raise InvalidInputError(
            "unsupported_format",
            f"the value has a schema registry's frame, but its payload is no JSON object in "
            f"{encoding.upper()}. Avro and Protobuf are not read; use the registry's JSON Schema serialiser",
        )
    return None


def unwrap_envelope(value: object) -> object:
    """The `payload` of what Kafka Connect's JsonConverter writes with schemas.enable=true, else `value`."""
    if isinstance(value, dict) and value.keys() == _ENVELOPE_KEYS:
        return value["payload"]
    return value
