"""Command-line options, environment isolation, and the plugins that define the shared fixtures."""

import os

import pytest

from streamer.cli.garbage_collector import raise_collection_threshold

# torch's threads wait for each other by spinning, which takes minutes beside a busy broker.
os.environ.setdefault("OMP_NUM_THREADS", "1")
raise_collection_threshold()

# A plugin comes before those that import it, so that pytest rewrites its assertions.
pytest_plugins = [
    "tests.polling",
    "tests.servers",
    "tests.redis_servers",
    "tests.databases",
    "tests.kafka_client",
    "tests.worker_process",
    "tests.server_client",
    "tests.word_task",
    "tests.tiny_models",
    "tests.model_variants",
]


def pytest_addoption(parser):
    parser.addoption(
        "--require-servers",
        action="store_true",
        help="fail, not skip, without Kafka, Redis, PostgreSQL or Chromium",
    )
    parser.addoption("--gpu", action="store_true", help="run tests/gpu, which needs CUDA")
    parser.addoption("--full-faults", action="store_true", help="run every fault case, at full size")


@pytest.fixture(autouse=True)
def clear_settings_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("RAILSTREAM_")]:
        monkeypatch.delenv(name)
