import socket
from http.client import HTTPConnection
from threading import Event

import pytest

from streamer.errors import SetupError
from streamer.monitoring import endpoints
from streamer.monitoring.health import HealthState
from streamer.monitoring.metrics import WorkerMetrics


def open_endpoints(port):
    return endpoints.serve_endpoints(
        "127.0.0.1", port, WorkerMetrics(["incidents"]).registry, HealthState(Event(), 300)
    )


def get_status(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status


def test_an_idle_client_blocks_no_probe():
    with open_endpoints(0) as port, socket.create_connection(("127.0.0.1", port)):
        assert [get_status(port, path) for path in ("/live?x", "/ready", "/metrics", "/")] == [
            200,
            503,
            200,
            404,
        ]


def test_only_the_default_port_falls_back_to_a_free_one(monkeypatch):
    with open_endpoints(0) as used_port:
        with pytest.raises(SetupError, match="--http-port"), open_endpoints(used_port):
            pass
        monkeypatch.setattr(endpoints, "DEFAULT_HTTP_PORT", used_port)
        with open_endpoints(used_port) as second_port:
            assert second_port != used_port
            assert get_status(second_port, "/live") == 200
