"""Processes the texts entered in the console."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from streamer.console.corrections import build_training_rows
from streamer.errors import InvalidInputError
from streamer.formats.readers.rows import build_message
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import Settings
from streamer.tasks.reloading import TaskLoader

MAX_CHARACTERS = 100_000  # the console shares a process with the alerting path


class TrialRunner:
    """Lazily loads a separate instance of each model, so that it never blocks the worker's pipelines."""

    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, device="cpu", threads=1, redis_url=None, cache_entries=0)
        self._pipelines: dict[str, Pipeline] = {}
        self._loaders: dict[str, TaskLoader] = {}

    def get_pipeline(self, task: str) -> Pipeline:
        if task not in self._pipelines:
            self._loaders[task] = TaskLoader(task, self._settings)
            self._pipelines[task] = Pipeline(self._loaders[task].load_task(), self._settings)
        elif self._settings.reload_interval_ms and self._loaders[task].poll_for_change(must_be_stable=False):
            with suppress(Exception):  # like the worker, which reports the cause, it keeps the old version
                pipeline = Pipeline(self._loaders[task].load_task(), self._settings)
                pipeline.run_self_test()
                self._pipelines[task] = pipeline
        return self._pipelines[task]

    def process_text(self, task: str, text: str, issued_at: object) -> bytes:
        if len(text) > MAX_CHARACTERS:
            raise InvalidInputError(
                "text_too_long", f"the console takes {MAX_CHARACTERS:,} characters; use railstream run"
            )
        message = build_message({"id": "console", "text": text, "issued_at": issued_at}, {"item": 1})
        return self.get_pipeline(task).process([message])[0].serialized

    def convert_correction(self, task: str, correction: dict[str, Any]) -> list[dict[str, Any]]:
        return build_training_rows(self.get_pipeline(task).task, correction)
