"""Serves the console on a dedicated thread, port and event loop."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from socket import socket
from threading import Thread

from aiohttp import web

from streamer.config.groups import DEFAULT_CONSOLE_PORT
from streamer.console.access import validate_console_settings
from streamer.console.worker_application import WorkerApplication
from streamer.monitoring.listening import open_listener
from streamer.pipeline.settings import Settings

log = logging.getLogger(__name__)

# aiohttp would log a malformed request, which can contain a token or message text.
_SILENT_LOGGER = logging.Logger("aiohttp", logging.CRITICAL + 1)


@contextmanager
def serve_console(settings: Settings) -> Iterator[str]:
    """Yields the console's URL."""
    validate_console_settings(settings)
    host = settings.console_host
    with (
        closing(WorkerApplication(settings)) as application,
        open_listener(host, settings.console_port, DEFAULT_CONSOLE_PORT, "--console") as listener,
        serve_application(application.build_application(), host, listener) as url,
    ):
        log.info("The console is at %s", url, extra={"console": url})
        yield url


@contextmanager
def serve_application(application: web.Application, host: str, listener: socket) -> Iterator[str]:
    """Yields its URL."""
    with closing(asyncio.new_event_loop()) as loop:
        runner = web.AppRunner(application, access_log=None, logger=_SILENT_LOGGER, shutdown_timeout=0.5)
        thread = Thread(target=loop.run_forever, name="console", daemon=True)
        thread.start()
        try:
            asyncio.run_coroutine_threadsafe(_start_site(runner, listener), loop).result()
            yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        finally:
            asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()


async def _start_site(runner: web.AppRunner, listener: socket) -> None:
    await runner.setup()
    await web.SockSite(runner, listener).start()
