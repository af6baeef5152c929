"""Chromium, pages that must raise no error and load nothing from other hosts, and a worker on real Kafka."""

from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.page_actions import DESKTOP
from tests.kafka_client import KafkaTestClient
from tests.polling import wait_for_condition
from tests.worker_process import WorkerProcess

TIMEOUT_MS = 90_000


@pytest.fixture(scope="module")
def browser(chromium_path):
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium_path, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def open_page(browser):
    errors, foreign_urls = [], []

    def open_url(url, viewport=DESKTOP, locale="en-GB"):
        # Times must be China's, whatever the browser's zone is.
        context = contexts.enter_context(
            browser.new_context(locale=locale, viewport=viewport, timezone_id="America/Chicago")
        )
        context.set_default_timeout(TIMEOUT_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "request",
            lambda request: urlsplit(request.url).hostname == "127.0.0.1" or foreign_urls.append(request.url),
        )
        page.goto(url)
        return page

    with ExitStack() as contexts:
        yield open_url
    assert not errors
    assert not [url for url in foreign_urls if not url.startswith("blob:")]


@pytest.fixture(scope="module")
def shared_kafka(kafka_server):
    with closing(KafkaTestClient(kafka_server)) as client:
        yield client


@pytest.fixture(scope="module")
def worker_url(shared_kafka, tmp_path_factory):
    """The console of a worker that has created the topics of `shared_kafka`."""
    settings = {"brokers": shared_kafka.address, "tasks": "commands,incidents,hazards", "topic_partitions": 1}
    settings |= {"topic_prefix": shared_kafka.prefix, "group": shared_kafka.prefix}
    log_path = tmp_path_factory.mktemp("worker") / "worker.log"
    worker = WorkerProcess(["-m", "streamer"], log_path, settings | {"http_port": 0, "console_port": 0})
    try:
        wait_for_condition(lambda: worker.request_endpoint("/ready")[0] == 200)
        yield worker.find_log_lines("The console is at")[0]["console"]
    finally:
        worker.stop()
