"""The process of a long-running service: its signal handlers, shutdown timeout and exit status."""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from threading import Event, Thread

from streamer.errors import Fault, SetupError
from streamer.kafka.abort_handler import install_abort_handler

log = logging.getLogger(__name__)


def run_service_process(run: Callable[[Event], None], shutdown_timeout_s: float) -> None:
    """`run` must return once its event is set."""
    # Read when numpy is imported. The default is one thread per host core, regardless of the CPU limit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    stopping = Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        # On a thread, because the handler may interrupt code that holds the event's lock.
        signal.signal(signal_number, lambda *_: Thread(target=stopping.set).start())
    Thread(
        target=_enforce_shutdown_timeout,
        args=(stopping, shutdown_timeout_s),
        daemon=True,
    ).start()
    # An alert acquires the GIL many times, and each time waits up to this interval behind a busy task.
    sys.setswitchinterval(0.001)
    install_abort_handler()
    try:
        run(stopping)
    except (SetupError, Fault) as error:
        log.critical("%s", error)
        sys.exit(error.exit_status)
    except Exception:
        log.critical("Stopped by an unexpected error", exc_info=True)
        sys.exit(1)


def _enforce_shutdown_timeout(stopping: Event, timeout_s: float) -> None:
    """Forces an exit, because neither inference nor a commit to an unreachable broker can be interrupted."""
    stopping.wait()
    log.info("Draining in-flight batches")
    time.sleep(timeout_s)
    log.error("Shutdown exceeded %g s. Exiting now; uncommitted messages will be redelivered.", timeout_s)
    os._exit(3)
