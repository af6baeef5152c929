"""Generates the schemas in this directory from the record types. Run: python schemas/generate.py"""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, with_config
from pydantic.json_schema import GenerateJsonSchema

from streamer.operations.replay.receipts import get_receipts_topic
from streamer.pipeline.topics import Topics
from streamer.schema import dead_letters, envelope
from streamer.server.openapi import build_openapi
from streamer.state.incidents.schema import IncidentChange
from streamer.state.orders.schema import ActiveAction, Conflict, DraftCheck
from streamer.state.reviews.schema import DecisionMessage
from streamer.tasks.registry import TASKS

OUTPUT_DIRECTORY = Path(__file__).parent
TYPE_BY_SCHEMA: dict[str, Any] = {
    "input.v1": envelope.Input,
    **{spec.schema: spec.record_type for spec in TASKS.values()},
    "ungraded.v1": envelope.UngradedNotice,
    "dead-letter.v1": dead_letters.DeadLetterHeaders,
    "replay-receipt.v1": dead_letters.ReplayReceipt,
    "decision.v1": DecisionMessage,
    "incident-change.v1": IncidentChange,
    "conflict.v1": Conflict,
    "active-action": ActiveAction,
    "check.v1": DraftCheck,
    "error.v1": envelope.ErrorRecord,
}
SCHEMA_BY_TASK = {name: spec.schema for name, spec in TASKS.items()}


class _Draft7Generator(GenerateJsonSchema):
    """The draft that AsyncAPI tools read."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def build_json_schema(message_type: Any) -> dict[str, Any]:
    adapter = TypeAdapter(with_config(ConfigDict(use_attribute_docstrings=True))(message_type))
    schema = adapter.json_schema(ref_template="#/definitions/{model}", schema_generator=_Draft7Generator)
    definitions = {"definitions": schema.pop("$defs")} if "$defs" in schema else {}
    return {"$schema": "http://json-schema.org/draft-07/schema#", **schema, **definitions}


def list_channels() -> list[tuple[str, str, list[str], str]]:
    """Each topic, what railstream does with it, its messages and a description."""
    topics, records = Topics(), list(SCHEMA_BY_TASK.values())
    return [
        *((name, "receive", ["input.v1"], f"Texts for {task}.") for task, name in topics.inputs.items()),
        *(
            (name, "send", [SCHEMA_BY_TASK[task]], f"Records of {task}.")
            for task, name in topics.outputs.items()
        ),
        *(
            (topics.alerts[grade], "send", [spec.schema], f"{task.capitalize()} graded {grade}.")
            for task, spec in TASKS.items()
            for grade in (spec.alerts.grades if spec.alerts else ())
        ),
        (
            str(topics.possible),
            "send",
            ["incident.v1"],
            "A copy of each incident whose max_grade exceeds its grade.",
        ),
        (
            topics.ungraded,
            "send",
            ["ungraded.v1"],
            "Incidents that were refused, or graded none with the status review.",
        ),
        (topics.review, "send", records, "A copy of each record whose status is review."),
        (topics.dead_letter, "send", ["dead-letter.v1"], "Messages that could not be processed."),
        (get_receipts_topic(topics), "send", ["replay-receipt.v1"], "Dead letters that were sent back."),
        (topics.decisions, "send", ["decision.v1"], "Reviewers' decisions, from the server."),
        (topics.changes, "send", ["incident-change.v1"], "Changes of an incident's grade, from the server."),
        (topics.conflicts, "send", ["conflict.v1"], "Orders that cannot both hold, from the server."),
    ]


def build_async_api() -> dict[str, Any]:
    schema_names = dict.fromkeys(name for _, _, names, _ in list_channels() for name in names)
    messages: dict[str, Any] = {name: {"payload": {"$ref": f"./{name}.json"}} for name in schema_names}
    messages["dead-letter.v1"] = {
        "contentType": "application/octet-stream",
        "description": "The original value, key, headers and timestamp, with these headers added.",
        "headers": {"$ref": "./dead-letter.v1.json"},
    }
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "railstream", "version": version("railstream")},
        "defaultContentType": "application/json",
        "servers": {"kafka": {"host": "localhost:9092", "protocol": "kafka"}},
        "channels": {
            topic: {
                "address": topic,
                "description": description,
                "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in names},
            }
            for topic, _, names, description in list_channels()
        },
        "operations": {
            f"{action}.{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for topic, action, _, _ in list_channels()
        },
        "components": {"messages": messages},
    }


def render_files() -> dict[str, str]:
    documents = {name: build_json_schema(message_type) for name, message_type in TYPE_BY_SCHEMA.items()} | {
        "asyncapi": build_async_api(),
        "openapi": build_openapi(),
    }
    return {
        f"{name}.json": json.dumps(document, ensure_ascii=False, indent=2) + "\n"
        for name, document in documents.items()
    }


if __name__ == "__main__":
    for file_name, content in render_files().items():
        (OUTPUT_DIRECTORY / file_name).write_text(content, encoding="utf-8")
