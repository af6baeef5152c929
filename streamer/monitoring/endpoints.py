"""Serves /metrics, /ready and /live, on separate threads so that a stalled task cannot block them."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from threading import Thread

from prometheus_client import CollectorRegistry, disable_created_metrics
from prometheus_client.exposition import choose_encoder

from streamer.config.groups import DEFAULT_HTTP_PORT
from streamer.monitoring.health import HealthState
from streamer.monitoring.listening import open_listener

log = logging.getLogger(__name__)


class _EndpointHandler(BaseHTTPRequestHandler):
    server: _EndpointServer
    timeout = 10  # seconds; releases the thread of an idle client

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        probes = {
            "/ready": self.server.health.get_readiness_error,
            "/live": self.server.health.get_liveness_error,
        }
        if path == "/metrics":
            encode, content_type = choose_encoder(self.headers.get("Accept", ""))
            self._send_reply(HTTPStatus.OK, encode(self.server.registry), content_type)
        elif path not in probes:
            self._send_reply(HTTPStatus.NOT_FOUND, b"try /metrics, /ready or /live\n")
        elif error := probes[path]():
            self._send_reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{error}\n".encode())
        else:
            self._send_reply(HTTPStatus.OK, b"ok\n")

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Probes would fill the log."""

    def _send_reply(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)


class _EndpointServer(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, registry: CollectorRegistry, health: HealthState) -> None:
        self.registry, self.health = registry, health
        super().__init__(listener.getsockname(), _EndpointHandler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("An HTTP request failed", exc_info=True)  # most often, a client that disconnected


@contextmanager
def serve_endpoints(host: str, port: int, registry: CollectorRegistry, health: HealthState) -> Iterator[int]:
    """Yields the port in use."""
    disable_created_metrics()
    with _EndpointServer(open_listener(host, port, DEFAULT_HTTP_PORT, "--http"), registry, health) as server:
        Thread(target=server.serve_forever, args=(0.1,), name="http", daemon=True).start()
        port = server.server_address[1]
        log.info("Serving /metrics, /ready and /live on %s port %d", host, port, extra={"port": port})
        try:
            yield port
        finally:
            server.shutdown()
