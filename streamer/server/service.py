"""Starts and stops the parts of the server."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import cast

from streamer.config.groups import DEFAULT_CONSOLE_PORT
from streamer.console.server import serve_application
from streamer.errors import SetupError
from streamer.kafka.admin import ensure_topics
from streamer.monitoring.health import HealthState
from streamer.monitoring.listening import open_listener
from streamer.server.application import ServerApplication
from streamer.server.cluster_monitor import WorkerMonitor
from streamer.server.consumer import StateConsumer
from streamer.server.endpoints import Call
from streamer.server.feed_status import get_feed_status
from streamer.server.handlers import build_handlers
from streamer.server.metrics import ServerMetrics
from streamer.server.outbox_publisher import OutboxPublisher
from streamer.state.database import Database, open_database
from streamer.state.orders.handler import OrderHandler
from streamer.state.orders.network_file import read_network_file
from streamer.state.reviewers import Reviewer, list_reviewers
from streamer.state.settings import DEFAULT_SERVER_PORT, ServerSettings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunningServer:
    url: str
    database: Database
    metrics: ServerMetrics
    health: HealthState
    stopping: Event  # set to stop it, and when one of its threads fails


@contextmanager
def run_server(
    settings: ServerSettings, stopping: Event | None = None, demo_reviewer: Reviewer | None = None
) -> Iterator[RunningServer]:
    """Serves the API at once, even if Kafka is unreachable. On exit, re-raises any error that stopped it."""
    stopping = stopping or Event()
    health = HealthState(stopping, settings.stall_timeout_s)
    health.pending_steps.clear()
    handlers = build_handlers(settings)
    network = read_network_file(settings.network)
    futures: list[Future[None]] = []
    with ExitStack() as stack:
        database = stack.enter_context(closing(open_database(settings.database_url)))
        with database.write() as transaction:
            cast(OrderHandler, handlers["commands"]).store_network(transaction, network)
        if database.engine.name == "sqlite" and database.engine.url.database in (None, "", ":memory:"):
            raise SetupError(
                "The server cannot use an in-memory database. Set --database-url to sqlite:///FILE."
            )
        if not demo_reviewer and not list_reviewers(database):
            log.warning("Nobody can sign in yet. Create a token with: railstream reviewers add NAME")
        publisher = OutboxPublisher(settings, database)
        consumer = StateConsumer(settings, database, handlers, health, publisher.notify)
        workers = WorkerMonitor(settings, consumer.monitor, consumer.message_ends)
        get_status = partial(get_feed_status, consumer, workers)
        metrics = ServerMetrics(database, settings.get_task_names(), get_status)
        build_call = partial(Call, settings, database, handlers, get_feed_status=get_status)
        application = ServerApplication(
            settings, database, build_call, publisher.notify, metrics.request_seconds, demo_reviewer
        )
        stack.enter_context(closing(application))
        host, port = settings.server_host, settings.server_port
        default = (DEFAULT_CONSOLE_PORT, "--console") if demo_reviewer else (DEFAULT_SERVER_PORT, "--server")
        listener = stack.enter_context(open_listener(host, port, *default))
        url = stack.enter_context(serve_application(application.build_application(), host, listener))

        def run_monitor(stopping: Event) -> None:
            outputs = settings.topic_names.list_task_topics(settings.get_task_names())
            ensure_topics(settings, [*outputs, *consumer.topics], stopping)
            consumer.monitor.run(stopping)

        loops: list[Callable[[Event], None]] = [run_monitor, workers.run, consumer.run, publisher.run]
        executor = stack.enter_context(ThreadPoolExecutor(len(loops), "server"))
        stack.callback(publisher.notify)
        stack.callback(stopping.set)
        for loop in loops:
            futures.append(executor.submit(loop, stopping))
            futures[-1].add_done_callback(lambda _: stopping.set())
        log.info("The server is at %s", url, extra={"server": url})
        yield RunningServer(url, database, metrics, health, stopping)
    for future in futures:
        future.result()
