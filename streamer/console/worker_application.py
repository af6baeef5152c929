"""The console as a worker serves it: the shared routes, the Kafka feeds and one optional token."""

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from streamer.console.access import RESPONSE_HEADERS, authorize_request
from streamer.console.feeds import FeedReader
from streamer.console.routes import MAX_REQUEST_BYTES, ConsoleRoutes, respond_from_executor
from streamer.errors import Fault, InvalidInputError, SetupError
from streamer.operations.redaction import redact_secrets
from streamer.pipeline.processor import describe_error
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)


class WorkerApplication:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._routes, self._feeds = ConsoleRoutes(settings, mode="worker"), FeedReader(settings)
        # A separate thread, so that unreachable brokers do not block inference.
        self._kafka_executor = ThreadPoolExecutor(1, "console-kafka")

    def build_application(self) -> web.Application:
        # A request that the page has abandoned is cancelled, so that polls do not queue behind a hung broker.
        app = web.Application(
            middlewares=[self._apply_middleware],
            client_max_size=MAX_REQUEST_BYTES,
            handler_args={"handler_cancellation": True},
        )
        app.router.add_get("/api/feeds", self._handle_feeds)
        app.router.add_get(
            r"/api/records/{topic}/{partition:[0-9]{1,9}}/{offset:[0-9]{1,18}}", self._handle_record
        )
        self._routes.add_routes(app)
        return app

    def close(self) -> None:
        self._routes.close()
        self._kafka_executor.shutdown(wait=False, cancel_futures=True)

    @web.middleware
    async def _apply_middleware(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        try:
            authorize_request(request, self._settings.console_token)
            response = await handler(request)
        except web.HTTPException as http_error:
            http_error.headers.update(RESPONSE_HEADERS)
            raise
        except InvalidInputError as error:
            response = _build_error_response(422, error.cause, error.detail)
        except (SetupError, Fault) as error:
            response = _build_error_response(503, "unavailable", redact_secrets(str(error), self._settings))
        except Exception as error:
            log.warning("A console request failed with %s", describe_error(error))
            detail = f"The request failed with {describe_error(error)}."
            response = _build_error_response(500, "internal_error", detail)
        response.headers.update(RESPONSE_HEADERS)
        return response

    async def _handle_feeds(self, request: web.Request) -> web.Response:
        return await respond_from_executor(self._kafka_executor, self._feeds.read_latest)

    async def _handle_record(self, request: web.Request) -> web.Response:
        topic, partition, offset = request.match_info.values()
        return await respond_from_executor(
            self._kafka_executor, self._feeds.fetch_record, topic, int(partition), int(offset)
        )


def _build_error_response(status: int, code: str, detail: str) -> web.Response:
    return web.json_response({"code": code, "detail": detail}, status=status)
