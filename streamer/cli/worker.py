"""`railstream worker`: runs the service and installs its signal handlers."""

import logging
from contextlib import nullcontext
from functools import partial
from threading import Event

import click

from streamer.cli.garbage_collector import collect_frozen_objects, tune_garbage_collector
from streamer.cli.options import add_settings_options
from streamer.cli.service_process import run_service_process
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.tasks.reloading import TaskLoader

log = logging.getLogger(__name__)

LEAVE_GROUP_SECONDS = 5


@click.command("worker")
@add_settings_options(Settings, is_service=True)
def worker_command(settings: Settings) -> None:
    """Read texts from Kafka and publish records and alerts."""
    run_service_process(partial(_run_service, settings), settings.drain_timeout_s + LEAVE_GROUP_SECONDS)


def _run_service(settings: Settings, stopping: Event) -> None:
    # Imported lazily to keep --help fast.
    from streamer.console.server import serve_console
    from streamer.monitoring.endpoints import serve_endpoints
    from streamer.monitoring.health import HealthState
    from streamer.monitoring.metrics import WorkerMetrics
    from streamer.worker.reloader import ReloadConfig
    from streamer.worker.service import Worker

    task_names = settings.get_task_names()
    task_settings = settings.divide_worker_cpu()
    log.info("Starting %s; threads for each: %d", ", ".join(task_names), task_settings.threads)
    metrics, health = WorkerMetrics(task_names), HealthState(stopping, settings.stall_timeout_s)
    with (
        serve_endpoints(settings.http_host, settings.http_port, metrics.registry, health),
        serve_console(settings) if settings.console else nullcontext(),
    ):
        with health.watch_step("loading the models"):
            loaders = [TaskLoader(name, task_settings) for name in task_names]
            pipelines = [Pipeline(loader.load_task(), settings) for loader in loaders]
        tune_garbage_collector()
        worker = Worker(
            settings, pipelines, stopping, metrics, health, ReloadConfig(loaders, collect_frozen_objects)
        )
        pipelines.clear()  # a reload frees a model only if nothing refers to it
        worker.run()
