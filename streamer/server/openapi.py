"""Builds the OpenAPI document from the endpoints' annotations and docstrings."""

import inspect
import re
from importlib.metadata import version
from typing import Any, NotRequired, TypedDict

import msgspec

from streamer.server.endpoints import Endpoint
from streamer.server.routes import ENDPOINTS
from streamer.state.errors import ErrorCode

_REFERENCE_TEMPLATE = "#/components/schemas/{name}"


class Error(TypedDict):
    code: str
    detail: str
    field: NotRequired[str]


def build_openapi() -> dict[str, Any]:
    types = [Error] + [
        endpoint.annotations[name]
        for endpoint in ENDPOINTS
        for name in ("query", "body", "return")
        if name in endpoint.annotations
    ]
    references, components = msgspec.json.schema_components(types, ref_template=_REFERENCE_TEMPLATE)
    schemas = dict(zip(types, references, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for endpoint in ENDPOINTS:
        paths.setdefault(endpoint.path, {})[endpoint.method.lower()] = _describe_operation(
            endpoint, schemas, components
        )
    error_lines = [f"- {code.status} `{code.code}`: {code.english}" for code in ErrorCode]
    return {
        "openapi": "3.1.0",
        "info": {"title": "railstream server", "version": version("railstream")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {"Error": _describe_content("\n".join(error_lines), schemas[Error])},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _describe_operation(
    endpoint: Endpoint, schemas: dict[Any, Any], components: dict[str, Any]
) -> dict[str, Any]:
    summary, _, details = (inspect.getdoc(endpoint.function) or "").partition("\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"\{(\w+)\}", endpoint.path)
    ]
    if query_type := endpoint.annotations.get("query"):
        query = components[schemas[query_type]["$ref"].rpartition("/")[2]]
        parameters += [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    operation = {
        "operationId": endpoint.function.__name__,
        "summary": summary,
        "description": " ".join([*details.split(), f"Needs the role `{endpoint.role}`."]),
        "parameters": parameters,
        "responses": {
            "200": _describe_content("Success.", schemas[endpoint.annotations["return"]]),
            "default": {"$ref": "#/components/responses/Error"},
        },
    }
    if body_type := endpoint.annotations.get("body"):
        operation["requestBody"] = {"required": True, **_describe_content("", schemas[body_type])}
    return operation


def _describe_content(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
