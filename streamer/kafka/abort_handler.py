"""Converts one librdkafka abort into a logged error and exit status 3.

After a failed CRC check, librdkafka 2.17 resumes parsing at a wrong position. Depending on the bytes there,
it fails an assertion before it reports the error or delivers the intact messages of the same fetch. So the
worker restarts with one record batch in each fetch, and commits up to the corrupt one before it exits.
"""

import ctypes
import logging
import os
import signal
import sys
import time
from pathlib import Path

from streamer.errors import Fault

log = logging.getLogger(__name__)

# Without prefetching, so that little is left to publish when the client aborts.
SINGLE_BATCH_FETCH = {"max.partition.fetch.bytes": 1, "queued.min.messages": 1, "fetch.queue.backoff.ms": 1}
COMMIT_WAIT_SECONDS = 4
_RESTART_VARIABLE = "_RAILSTREAM_RESTARTED_AFTER_ABORT"


def is_restarted_after_abort() -> bool:
    return _RESTART_VARIABLE in os.environ


def install_abort_handler() -> None:
    """A handler from the `signal` module would never run, because `abort` does not return."""
    if sys.platform == "linux":
        ctypes.CDLL(None).signal(signal.SIGABRT, _handle_abort)


@ctypes.CFUNCTYPE(None, ctypes.c_int)
def _handle_abort(_: int) -> None:
    if not Path("/proc/thread-self/comm").read_text().startswith("rdk:broker"):
        return  # some other crash, which takes its default action
    problem = "The Kafka client aborted, as it can on a corrupt log segment."
    if is_restarted_after_abort():
        time.sleep(COMMIT_WAIT_SECONDS)  # the other threads continue
        log.critical("%s Run `railstream doctor`, which names the corrupt offset.", problem)
        os._exit(Fault.exit_status)
    log.error("%s Restarting with one record batch in each fetch, which is slower, to find it.", problem)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # librdkafka's threads block every signal
    os.execve(sys.executable, sys.orig_argv, os.environ | {_RESTART_VARIABLE: "1"})
