"""Smaller forms of an alert or notice, for a topic that rejects the full record as too large."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import orjson

from streamer.pipeline.messages import OutputMessage

MAX_FIELD_BYTES = 1024
_REQUIRED_FIELDS = ("id", "basis", "source")


def iterate_reduced_outputs(output: OutputMessage) -> Iterator[OutputMessage]:
    """Each is smaller than the one before. Its `omitted` names what is removed or shortened."""
    record: dict[str, Any] = orjson.loads(output.value)
    omitted: list[str] = []

    def serialize_record() -> bytes:
        return orjson.dumps({**record, "omitted": omitted})

    if record.pop("meta", None) is not None:
        omitted.append("meta")
        yield replace(output, value=serialize_record())

    large_fields = [
        name
        for name, value in record.items()
        if name not in _REQUIRED_FIELDS and len(orjson.dumps(value)) > MAX_FIELD_BYTES
    ]
    for name in large_fields:
        if name == "review":  # a record with the status `review` keeps a reason
            record[name] = record[name][:1]
        else:
            record[name] = type(record[name])()
    if large_fields:
        omitted += large_fields
        yield replace(output, value=serialize_record())

    has_large_key = len(output.key or b"") > MAX_FIELD_BYTES
    if output.headers or has_large_key:
        omitted += ["headers"] * bool(output.headers) + ["key"] * has_large_key
        yield replace(output, value=serialize_record(), key=None if has_large_key else output.key, headers=())
