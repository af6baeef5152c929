"""Runs the server in this process, and calls its API. It checks each response against openapi.json."""

import re
from contextlib import ExitStack
from functools import cache
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, Request, build_opener

import orjson
import pytest
from jsonschema import Draft202012Validator

from streamer.server.service import run_server
from streamer.state.reviewers import add_reviewer
from streamer.state.settings import ServerSettings
from tests.message_schemas import forbid_additional_properties, load_schema

_OPENER = build_opener(ProxyHandler({}))


@cache
def get_response_validator(method, path):
    document = load_schema("openapi")
    for template, operations in document["paths"].items():
        if method in operations and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
            schema = operations[method]["responses"]["200"]["content"]["application/json"]["schema"]
            return Draft202012Validator(
                schema | {"components": forbid_additional_properties(document["components"])}
            )
    return None  # one of the console's own routes


class ApiClient:
    def __init__(self, url, token=None):
        self.url, self.token = url, token

    def request(self, path, body=None, headers=None, **query):
        """The status and the parsed response. With a `body`, it is a POST."""
        default_headers = {"Content-Type": "application/json"}
        if self.token:
            default_headers["Authorization"] = f"Bearer {self.token}"
        data = body if body is None or isinstance(body, bytes) else orjson.dumps(body)
        request = Request(f"{self.url}api/{path}?{urlencode(query)}", data, default_headers | (headers or {}))
        try:
            response = _OPENER.open(request, timeout=60)
        except HTTPError as error:
            response = error
        with response:
            content = orjson.loads(response.read())
        validator = get_response_validator(request.get_method().lower(), f"/api/{path}")
        if response.status == 200 and validator:
            validator.validate(content)
        return response.status, content

    def call(self, path, body=None, **query):
        status, content = self.request(path, body, **query)
        assert status == 200, content
        return content

    def list_items(self, path, **query):
        page = self.call(path, **query)
        if page["next_cursor"] is None:
            return page["items"]
        return page["items"] + self.list_items(path, **query | {"cursor": page["next_cursor"]})


@pytest.fixture
def start_server(kafka, tmp_path):
    """Returns a reviewer's ApiClient, whose `server` is the RunningServer and whose `stop` stops it."""
    with ExitStack() as all_servers:

        def start(reviewer="张三", **settings):
            defaults = {"brokers": kafka.address, "topic_prefix": kafka.prefix, "group": kafka.prefix}
            defaults |= {
                "server_port": 0,
                "topic_partitions": 1,
                "database_url": f"sqlite:///{tmp_path}/s.db",
            }
            stack = all_servers.enter_context(ExitStack())
            server = stack.enter_context(run_server(ServerSettings(**defaults | settings)))
            client = ApiClient(server.url, add_reviewer(server.database, reviewer, "review", replace=True))
            client.server, client.stop = server, stack.close
            return client

        yield start
