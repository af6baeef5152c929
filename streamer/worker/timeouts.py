"""Runs a pipeline under a timeout, so that one slow message cannot block its partition."""

import ctypes
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from threading import Thread
from typing import Any

from streamer.errors import Fault, InvalidInputError
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.processor import MAX_CONSECUTIVE_FAILURES, MessageResult, Pipeline, reject_message
from streamer.pipeline.settings import Settings
from streamer.worker.child_pipeline import ChildPipeline

log = logging.getLogger(__name__)

type AnyPipeline = Pipeline | ChildPipeline


class _CallTimeoutError(Exception):
    pass


class _CancellableThread:
    """A daemon, because a native call that never returns must not keep the process alive."""

    def __init__(self, name: str) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = Thread(target=self._run_calls, name=name, daemon=True)
        self._thread.start()

    def call[T](self, function: Callable[[], T], timeout_s: float) -> T:
        """After _CallTimeoutError, the thread ends at its next Python instruction and cannot be reused."""
        future: Future[T] = Future()
        self._calls.put((function, future))
        if not wait([future], timeout_s).done:
            thread_id = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(SystemExit))
            self.close()
            raise _CallTimeoutError
        return future.result()

    def close(self) -> None:
        self._calls.put(None)

    def _run_calls(self) -> None:
        try:
            while call := self._calls.get():
                function, future = call
                try:
                    future.set_result(function())
                except Exception as error:
                    future.set_exception(error)
        except SystemExit:  # cancelled
            return


class TimedPipeline:
    """Not thread-safe: one call at a time."""

    def __init__(
        self, pipeline: AnyPipeline, create_pipeline: Callable[[], AnyPipeline], settings: Settings
    ) -> None:
        """`create_pipeline` replaces `pipeline` after a timeout."""
        self.pipeline, self.task = pipeline, pipeline.task
        self._create_pipeline = create_pipeline
        self._timeout_s = settings.stall_timeout_s
        self._thread = _CancellableThread(f"{self.task.spec.name}-pipeline")
        self._consecutive_timeouts = 0

    def process(self, messages: Sequence[InputMessage]) -> list[MessageResult]:
        """As `Pipeline.process`. A message that exceeds the timeout by itself is rejected."""
        try:
            results = self._thread.call(partial(self.pipeline.process, messages), self._timeout_s)
        except _CallTimeoutError:
            log.warning(
                "%s: %d messages exceeded stall_timeout_s=%g",
                self.task.spec.name,
                len(messages),
                self._timeout_s,
            )
        else:
            self._consecutive_timeouts = 0
            return results
        self._restart_pipeline()
        if len(messages) != 1:
            return [result for message in messages for result in self.process([message])]
        self._consecutive_timeouts += 1
        if self._consecutive_timeouts >= MAX_CONSECUTIVE_FAILURES:
            raise Fault(
                f"The {self.task.spec.name} task timed out on {MAX_CONSECUTIVE_FAILURES} messages in a row."
            )
        detail = f"this message alone takes over {self._timeout_s:g} s (--stall-timeout-s)"
        return [
            reject_message(messages[0], InvalidInputError("processing_timeout", detail), self.task.spec.name)
        ]

    def close(self) -> None:
        self._thread.close()
        self.pipeline.close()

    def _restart_pipeline(self) -> None:
        # The cancelled call may have left the prediction cache half updated.
        self.pipeline.close()
        self.pipeline = self._create_pipeline()
        self._thread = _CancellableThread(f"{self.task.spec.name}-pipeline")
        try:
            self._thread.call(self.pipeline.run_self_test, self._timeout_s)
        except _CallTimeoutError:
            raise Fault(
                f"The {self.task.spec.name} task takes over {self._timeout_s:g} s on a known-good text."
            ) from None
