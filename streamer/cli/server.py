"""`railstream server`."""

from functools import partial
from threading import Event

import click

from streamer.cli.garbage_collector import tune_garbage_collector
from streamer.cli.options import KAFKA_SETTINGS, add_settings_options
from streamer.cli.service_process import run_service_process
from streamer.state.settings import ServerSettings

_VISIBLE_SETTINGS = (
    *KAFKA_SETTINGS,
    *("database_url", "server_host", "server_port", "network", "tasks", "models", "rules", "http_host"),
    *("http_port", "topic_encoding", "create_topics", "topic_partitions", "log_level", "log_format"),
)


@click.command("server")
@add_settings_options(ServerSettings, _VISIBLE_SETTINGS, is_service=True)
def server_command(settings: ServerSettings) -> None:
    """Keep the review queue, incident history and active orders, and serve the API and the console."""
    settings.reject_shadow_mode("server")
    run_service_process(partial(_run_service, settings), settings.drain_timeout_s)


def _run_service(settings: ServerSettings, stopping: Event) -> None:
    # Imported lazily to keep --help fast.
    from streamer.monitoring.endpoints import serve_endpoints
    from streamer.server.service import run_server

    with (
        run_server(settings, stopping) as server,
        serve_endpoints(settings.http_host, settings.http_port, server.metrics.registry, server.health),
    ):
        tune_garbage_collector()
        stopping.wait()
