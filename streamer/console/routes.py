"""The console's static files and stateless routes. They are internal to its page.

The worker and the server each add them to an application whose middleware authorizes requests and converts
InvalidInputError to a response.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal

import orjson
from aiohttp import web

from streamer.console.choices import list_choices, load_forms
from streamer.console.editing.drafts import parse_draft
from streamer.console.editing.model import EditContext
from streamer.console.reason_spans import locate_reasons
from streamer.console.translations import load_translations
from streamer.console.trials import TrialRunner
from streamer.pipeline.settings import Settings
from streamer.text.date_formats import parse_time
from streamer.text.json_nesting import build_depth_error, exceeds_depth, truncate_json

PAGE_DIRECTORY = Path(__file__).parent / "page"
MAX_REQUEST_BYTES = 2 * 1024 * 1024
_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class ConsoleRoutes:
    def __init__(self, settings: Settings, mode: Literal["server", "worker"] = "server") -> None:
        """`mode` tells the page which API holds the alerts and the review queue."""
        self._settings, self._mode = settings, mode
        self.trial_runner = TrialRunner(settings)
        self.model_executor = ThreadPoolExecutor(1, "console-models")  # `trial_runner` is not thread-safe
        self._static_files = {
            path.name: path for path in PAGE_DIRECTORY.iterdir() if path.suffix in _CONTENT_TYPES
        }

    def add_routes(self, app: web.Application) -> None:
        """Call it last, because its static route matches every path of one segment."""
        app.router.add_get("/api/choices", self._handle_choices)
        app.router.add_post("/api/try/{task}", self._handle_try)
        app.router.add_post("/api/correct/{task}", self._handle_correction)
        app.router.add_post("/api/parse/{task}", self._handle_parse)
        app.router.add_post("/api/reasons", self._handle_reasons)
        app.router.add_get("/translations.json", self._handle_translations)
        app.router.add_get("/{name:[^/]*}", self._handle_static_file)

    def close(self) -> None:
        self.model_executor.shutdown(wait=False, cancel_futures=True)

    async def _handle_static_file(self, request: web.Request) -> web.Response:
        if (path := self._static_files.get(request.match_info["name"] or "index.html")) is None:
            raise web.HTTPNotFound
        return web.Response(body=path.read_bytes(), content_type=_CONTENT_TYPES[path.suffix], charset="utf-8")

    async def _handle_translations(self, request: web.Request) -> web.Response:
        return await respond_from_executor(None, load_translations)

    async def _handle_choices(self, request: web.Request) -> web.Response:
        return await respond_from_executor(None, lambda: {"mode": self._mode, **list_choices(self._settings)})

    async def _handle_parse(self, request: web.Request) -> web.Response:
        """A server edits the records of every task, even if it has no model for one."""
        task, body = request.match_info["task"], await _read_body(request)
        issue_time = parse_time(body.get("issued_at"))
        context = EditContext(body["text"], issue_time.day if issue_time else None)

        def parse_fields() -> object:
            form = load_forms(self._settings).get(task)
            return form and parse_draft(form, body.get("draft"), context)

        return await respond_from_executor(None, parse_fields)

    async def _handle_reasons(self, request: web.Request) -> web.Response:
        body = await _read_body(request)
        return await respond_from_executor(None, locate_reasons, body["text"], body.get("record"))

    async def _handle_try(self, request: web.Request) -> web.Response:
        task, body = await self._parse_post_request(request)
        return await respond_from_executor(
            self.model_executor, self.trial_runner.process_text, task, body["text"], body.get("issued_at")
        )

    async def _handle_correction(self, request: web.Request) -> web.Response:
        task, body = await self._parse_post_request(request)
        return await respond_from_executor(
            self.model_executor, self.trial_runner.convert_correction, task, body
        )

    async def _parse_post_request(self, request: web.Request) -> tuple[str, dict[str, Any]]:
        if (task := request.match_info["task"]) not in self._settings.get_task_names():
            raise web.HTTPNotFound(text="This process does not run that task.")
        return task, await _read_body(request)


async def _read_body(request: web.Request) -> dict[str, Any]:
    if request.content_type != "application/json":  # a cross-site form cannot send this type
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    # Truncated, so that excessive depth is reported as such, and not as invalid JSON.
    content = truncate_json((await request.read()).decode(errors="surrogateescape"))
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError:
        body = None
    if exceeds_depth(body):
        raise build_depth_error("the request")
    if not isinstance(body, dict) or not isinstance(body.get("text"), str):
        raise web.HTTPBadRequest(text="Send a JSON object with a `text`.")
    return body


async def respond_from_executor(
    executor: ThreadPoolExecutor | None, function: Callable[..., object], *arguments: object
) -> web.Response:
    """With no `executor`, it uses the loop's own, which a loading model does not block."""
    result = await asyncio.get_running_loop().run_in_executor(executor, function, *arguments)
    if result is None:
        raise web.HTTPNotFound(text="There is no such record or task.")
    body = result if isinstance(result, bytes) else orjson.dumps(result)
    return web.Response(body=body, content_type="application/json")
