"""Validates messages against the published JSON Schemas."""

import json
from pathlib import Path

from jsonschema import Draft7Validator, FormatChecker

SCHEMAS = Path(__file__).parents[1] / "schemas"


def load_schema(name):
    return json.loads((SCHEMAS / f"{name}.json").read_text(encoding="utf-8"))


def forbid_additional_properties(schema):
    """The published schemas allow keys that a later release may add. Here every key must be declared."""
    if isinstance(schema, list):
        return list(map(forbid_additional_properties, schema))
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return {name: forbid_additional_properties(value) for name, value in schema.items()} | strict


def validate_message(name, value):
    Draft7Validator(forbid_additional_properties(load_schema(name)), format_checker=FormatChecker()).validate(
        value
    )
