"""Loads a task again when its model, rule table, lexicon or problem library has changed."""

import math
import time

from streamer.config.groups import TaskSettings
from streamer.errors import SetupError
from streamer.inference.models_layout import get_starter_marker_path
from streamer.tasks.file_state import read_file_state
from streamer.tasks.protocol import AnyTask
from streamer.tasks.registry import TASKS, load_task

RETRY_SECONDS = 60.0  # a failure can be transient, such as a lack of memory


class TaskLoader:
    """Remembers the files that it last loaded one task from. Not thread-safe."""

    def __init__(self, name: str, settings: TaskSettings) -> None:
        self.name, self._settings = name, settings
        self._polled_state = self._loaded_state = read_file_state(TASKS[name], settings)
        self._has_own_model = False
        self._retry_time = math.inf

    def poll_for_change(self, *, must_be_stable: bool = True) -> bool:
        """Whether to call `load_task`. Stable files are unchanged since the previous poll.

        A rule table that is half written can be valid, and would then lack rules.
        """
        previous_state, self._polled_state = (
            self._polled_state,
            read_file_state(TASKS[self.name], self._settings),
        )
        if must_be_stable and self._polled_state != previous_state:
            return False
        return self._polled_state != self._loaded_state or time.monotonic() >= self._retry_time

    def load_task(self) -> AnyTask:
        """A model directory that has vanished is an error, unless `railstream rollback` removed it."""
        self._loaded_state, self._retry_time = self._polled_state, math.inf
        models = self._settings.models
        has_own_model = bool(models and (models / self.name).exists())
        is_missing = self._has_own_model and not has_own_model
        if models and is_missing and not get_starter_marker_path(models, self.name).exists():
            raise SetupError(
                f"{models / self.name} has disappeared. Restore it, or restart the worker to use the starter."
            )
        task = load_task(self.name, self._settings)
        self._has_own_model = has_own_model
        return task

    def is_load_outdated(self) -> bool:
        """Whether the files have changed since the poll that led to the last load, which is then repeated."""
        if read_file_state(TASKS[self.name], self._settings) != self._loaded_state:
            self._loaded_state = {}
            return True
        return False

    def schedule_retry(self) -> None:
        self._retry_time = time.monotonic() + RETRY_SECONDS
