"""The state behind the worker's readiness and liveness probes."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from threading import Event
from typing import Literal

log = logging.getLogger(__name__)

# Why input waits unread, or an output cannot be written.
ProblemCause = Literal[
    "brokers_unreachable",
    "group_not_joined",
    "topic_missing",
    "partition_offline",
    "open_transaction",
    "output_blocked",
    "input_stalled",
]


class HealthState:
    def __init__(self, stopping: Event, stall_timeout_s: float) -> None:
        self.pending_steps = {"the models"}  # what start-up is waiting for
        self._stopping = stopping
        self._stall_timeout_s = stall_timeout_s
        self._start_times: dict[str, float] = {}
        self._problems: dict[str, Mapping[ProblemCause, str]] = {}

    @contextmanager
    def watch_step(self, step: str) -> Iterator[None]:
        """For a step that must end whatever the brokers do. A restart does not fix a broker outage."""
        self._start_times[step] = time.monotonic()
        try:
            yield
        finally:
            del self._start_times[step]

    def set_problems(self, task: str, problems: Mapping[ProblemCause, str]) -> None:
        """Replaces the task's problems, and logs each that begins or ends."""
        previous, self._problems[task] = self._problems.get(task, {}), problems
        for cause in problems.keys() - previous.keys():
            log.error(
                f"Delivery of {task} is blocked: %s", problems[cause], extra={"task": task, "cause": cause}
            )
        for cause in previous.keys() - problems.keys():
            log.info(
                "Delivery of %s is no longer blocked by %s", task, cause, extra={"task": task, "cause": cause}
            )

    def get_liveness_error(self) -> str | None:
        min_start_time = time.monotonic() - self._stall_timeout_s
        stalled_steps = [step for step, start in self._start_times.copy().items() if start < min_start_time]
        return (
            f"stuck for over {self._stall_timeout_s:g} s: {', '.join(stalled_steps)}"
            if stalled_steps
            else None
        )

    def get_readiness_error(self) -> str | None:
        if self._stopping.is_set():
            return "stopping"
        lines = [
            f"{task}: {cause}: {detail}"
            for task, problems in self._problems.copy().items()
            for cause, detail in problems.items()
        ]
        lines += [f"waiting for {step}" for step in sorted(self.pending_steps.copy())]
        return "\n".join(lines) or self.get_liveness_error()
