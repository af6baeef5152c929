"""The program that `railstream worker --processes` starts. Its argument is the descriptor of a socket."""

import os
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread

from streamer.cli.garbage_collector import raise_collection_threshold, tune_garbage_collector
from streamer.monitoring.logs import configure_logging
from streamer.pipeline.settings import Settings
from streamer.tasks.protocol import AnyTask
from streamer.tasks.registry import load_task
from streamer.worker.child_pipeline import serve_parent


def _load_task(name: str, settings: Settings) -> AnyTask:
    configure_logging(settings.log_level, settings.log_format)
    task = load_task(name, settings.divide_worker_cpu())
    tune_garbage_collector()
    return task


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    raise_collection_threshold()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to every process of a service
    Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        serve_parent(Connection(int(sys.argv[1])), _load_task)
