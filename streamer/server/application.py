"""The HTTP application: authorization, request validation and error responses around the endpoints."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
import orjson
from aiohttp import web
from prometheus_client import Histogram

from streamer.console.access import RESPONSE_HEADERS, authorize_request
from streamer.console.routes import MAX_REQUEST_BYTES, ConsoleRoutes
from streamer.errors import Fault, InvalidInputError, SetupError
from streamer.operations.redaction import redact_secrets
from streamer.pipeline.processor import describe_error
from streamer.server.consumer import is_database_outage
from streamer.server.endpoints import Call, Endpoint
from streamer.server.routes import ENDPOINTS
from streamer.state.database import Database, describe_database_error
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.reviewers import Reviewer, find_reviewer
from streamer.state.reviews.validation import convert_validation_error
from streamer.state.settings import ServerSettings
from streamer.text.json_nesting import build_depth_error, exceeds_depth

log = logging.getLogger(__name__)

READ_THREAD_COUNT = 4
_REVIEWER = web.RequestKey("reviewer", Reviewer)
# For the errors that aiohttp and the console's routes raise. The first member with a status stands for it.
_CODE_BY_STATUS = {code.status: code for code in reversed(ErrorCode)}


class ServerApplication:
    def __init__(
        self,
        settings: ServerSettings,
        database: Database,
        build_call: Callable[..., Call],
        on_write: Callable[[], None],
        request_seconds: Histogram,
        demo_reviewer: Reviewer | None,
    ) -> None:
        """With `demo_reviewer`, access is as for a worker's console, and every request is that reviewer's."""
        self._settings, self._database, self._demo_reviewer = settings, database, demo_reviewer
        self._on_write, self._request_seconds = on_write, request_seconds
        self._console = ConsoleRoutes(settings)
        self._build_call = partial(build_call, trial_runner=self._console.trial_runner)
        # Writes wait for the consumer's transaction, so they must not occupy the threads that read.
        self._read_executor = ThreadPoolExecutor(READ_THREAD_COUNT, "api-read")
        self._write_executor = ThreadPoolExecutor(1, "api-write")

    def build_application(self) -> web.Application:
        app = web.Application(
            middlewares=[self._apply_middleware],
            client_max_size=MAX_REQUEST_BYTES,
            handler_args={"handler_cancellation": True},
        )
        for endpoint in ENDPOINTS:
            app.router.add_route(endpoint.method, endpoint.path, self._build_handler(endpoint))
        self._console.add_routes(app)
        return app

    def close(self) -> None:
        self._console.close()
        for executor in (self._read_executor, self._write_executor):
            executor.shutdown(cancel_futures=True)

    @web.middleware
    async def _apply_middleware(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        start_time = time.monotonic()
        try:
            await self._authorize_request(request)
            response = await handler(request)
        except Exception as error:
            response = self._build_error_response(error)
        response.headers.update(RESPONSE_HEADERS)
        if request.path.startswith("/api/") and (resource := request.match_info.route.resource):
            self._request_seconds.labels(resource.canonical, response.status).observe(
                time.monotonic() - start_time
            )
        return response

    async def _authorize_request(self, request: web.Request) -> None:
        if self._demo_reviewer:
            authorize_request(request, self._settings.console_token)
            request[_REVIEWER] = self._demo_reviewer
        elif request.path.startswith("/api/"):  # static files hold no data
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            reviewer = None
            if scheme.lower() == "bearer":
                loop = asyncio.get_running_loop()
                reviewer = await loop.run_in_executor(
                    self._read_executor, find_reviewer, self._database, token
                )
            if reviewer is None:
                detail = (
                    "send `Authorization: Bearer TOKEN`, with a token from `railstream reviewers add NAME`"
                )
                raise ApiError(ErrorCode.UNAUTHORIZED, detail)
            request[_REVIEWER] = reviewer

    def _build_handler(self, endpoint: Endpoint) -> Callable[[web.Request], Awaitable[web.Response]]:
        executor = self._write_executor if endpoint.role == "review" else self._read_executor
        if endpoint.uses_models:
            executor = self._console.model_executor

        def call_function(reviewer: Reviewer, arguments: dict[str, Any]) -> bytes:
            result = endpoint.function(self._build_call(reviewer=reviewer), **arguments)
            if endpoint.role == "review":
                self._on_write()
            return msgspec.json.encode(result)

        async def handle_request(request: web.Request) -> web.Response:
            if endpoint.role == "review" and request[_REVIEWER].role != "review":
                raise ApiError(ErrorCode.FORBIDDEN, "this needs a token with the role `review`")
            arguments = await _parse_arguments(request, endpoint)
            loop = asyncio.get_running_loop()
            body = await loop.run_in_executor(executor, call_function, request[_REVIEWER], arguments)
            return web.Response(body=body, content_type="application/json")

        return handle_request

    def _build_error_response(self, error: Exception) -> web.Response:
        if isinstance(error, InvalidInputError):
            return web.json_response({"code": error.cause, "detail": error.detail}, status=422)
        if isinstance(error, web.HTTPException):
            error = ApiError(_CODE_BY_STATUS.get(error.status, ErrorCode.INVALID_REQUEST), error.text or "")
        elif isinstance(error, SetupError | Fault):
            error = ApiError(ErrorCode.UNAVAILABLE, redact_secrets(str(error), self._settings))
        elif is_database_outage(error):
            log.error("The database is unavailable: %s", describe_database_error(error))
            error = ApiError(ErrorCode.UNAVAILABLE, "the database does not respond; see the server's log")
        elif not isinstance(error, ApiError):
            log.warning("An API request failed with %s", describe_error(error))
            error = ApiError(ErrorCode.INTERNAL_ERROR, f"the request failed with {describe_error(error)}")
        assert isinstance(error, ApiError)
        body = {"code": error.code.code, "detail": error.detail} | (
            {"field": error.field} if error.field else {}
        )
        headers = {"WWW-Authenticate": "Bearer"} if error.code is ErrorCode.UNAUTHORIZED else None
        return web.json_response(body, status=error.code.status, headers=headers)


async def _parse_arguments(request: web.Request, endpoint: Endpoint) -> dict[str, Any]:
    arguments: dict[str, Any] = dict(request.match_info)
    if not all(re.fullmatch(r"[\w.:-]{1,200}", value, re.ASCII) for value in arguments.values()):
        raise ApiError(ErrorCode.NOT_FOUND, "the path has an invalid id")
    try:
        if query_type := endpoint.annotations.get("query"):
            query = {name: value for name, value in request.query.items() if value}  # a form's empty filter
            arguments["query"] = msgspec.convert(query, query_type, strict=False)
        if body_type := endpoint.annotations.get("body"):
            if request.content_type != "application/json":  # a cross-site form cannot send this type
                raise ApiError(ErrorCode.UNSUPPORTED_MEDIA_TYPE, "send `Content-Type: application/json`")
            body = orjson.loads(await request.read())
            if exceeds_depth(body):
                raise build_depth_error("the request")
            arguments["body"] = msgspec.convert(body, body_type)
    except msgspec.ValidationError as error:
        raise convert_validation_error(error, ErrorCode.INVALID_REQUEST) from None
    except orjson.JSONDecodeError as error:
        raise ApiError(ErrorCode.INVALID_REQUEST, f"the body is not valid JSON: {error}") from None
    return arguments
