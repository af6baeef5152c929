"""Kafka and Redis servers on loopback, and the path of Chromium."""

import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import redis
from confluent_kafka.admin import AdminClient

from tests.polling import wait_for_condition

KAFKA_SCRIPT = Path(__file__).parent.parent / "scripts" / "kafka.sh"


def skip_or_fail(request, reason):
    (pytest.fail if request.config.getoption("--require-servers") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def chromium_path(request):
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return path or skip_or_fail(
        request, "The console's browser tests need chromium on the PATH (Debian: chromium)."
    )


def _find_free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


@pytest.fixture(scope="session")
def find_free_ports():
    return _find_free_ports


class ServerProcess:
    def __init__(self, command, port, directory):
        self.port, self._command, self._directory = port, list(map(str, command)), directory

    def start(self):
        log_path = self._directory / "server.log"

        def is_listening():
            assert self.process.poll() is None, log_path.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        # A test's broker exits too soon to benefit from the optimising compiler.
        environment = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1", **os.environ}
        with log_path.open("a") as output:
            self.process = subprocess.Popen(
                self._command, stdout=output, stderr=output, cwd=self._directory, env=environment
            )
        wait_for_condition(is_listening, timeout_s=180)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start_redis(request, tmp_path_factory):
    if not shutil.which("redis-server"):
        skip_or_fail(request, "Redis tests need redis-server on the PATH (Debian: redis-server).")

    def start_server(*options):
        (port,) = _find_free_ports(1)
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", *options]
        server = ServerProcess(command, port, tmp_path_factory.mktemp("redis"))
        request.addfinalizer(server.kill)
        server.start()
        server.url = f"redis://127.0.0.1:{port}/0"
        return server

    return start_server


@pytest.fixture
def redis_server(start_redis):
    server = start_redis()
    with redis.from_url(server.url) as server.client:
        yield server


@pytest.fixture(scope="session")
def run_kafka_broker(request, tmp_path_factory):
    """Returns a context manager that runs a broker. It joins the cluster of `primary_server`, if given."""
    fetch = subprocess.run([KAFKA_SCRIPT, "fetch"], capture_output=True, text=True)
    if fetch.returncode:
        skip_or_fail(request, f"Apache Kafka could not be fetched: {fetch.stderr.strip()[:300]}")

    @contextmanager
    def run_broker(listeners=(), properties=(), primary_server=None):
        directory = tmp_path_factory.mktemp("kafka")
        port, controller_port = _find_free_ports(2)
        plaintext_listeners = [f"PLAINTEXT://127.0.0.1:{port}", f"CONTROLLER://127.0.0.1:{controller_port}"]
        if primary_server:
            controller_port, plaintext_listeners = primary_server.controller_port, plaintext_listeners[:1]
            properties = ["process.roles=broker", "node.id=2", *properties]
        properties = [
            f"listeners={','.join([*plaintext_listeners, *listeners])}",
            "auto.create.topics.enable=false",
            "log.retention.ms=-1",
            "log.cleaner.backoff.ms=500",
            "group.min.session.timeout.ms=1000",
            "transaction.abort.timed.out.transaction.cleanup.interval.ms=1000",
            *properties,
        ]
        server = ServerProcess(
            [KAFKA_SCRIPT, "run", port, controller_port, directory, *properties], port, directory
        )
        with ExitStack() as cleanup:
            cleanup.callback(server.kill)
            server.start()
            server.address, server.controller_port = f"127.0.0.1:{port}", controller_port
            server.log_directory = directory / "logs"
            server.admin = AdminClient({"bootstrap.servers": server.address, "log_level": 0})
            cleanup.enter_context(server.admin)  # closed before the broker is killed
            wait_for_condition(lambda: server.admin.list_topics(timeout=60).brokers)
            yield server

    return run_broker


@pytest.fixture(scope="session")
def kafka_server(run_kafka_broker):
    with run_kafka_broker() as server:
        yield server
