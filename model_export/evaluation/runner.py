"""Loads and runs a task without the pipeline. This is the training code's only use of the task protocol."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamer.inference.model_directory import ModelDirectory
from streamer.inference.predictors import predict_batch
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.protocol import AnyTask, TaskResult
from streamer.tasks.spec import TaskRequest


def create_task[TaskT](
    task_class: Callable[[ModelDirectory, Any], TaskT],
    model_directory: ModelDirectory,
    *,
    threads: int | None = None,
    **task_options: Any,
) -> TaskT:
    return task_class(
        model_directory, PipelineSettings(cache_entries=0, threads=threads or 1, **task_options)
    )


def run_task(task: AnyTask, requests: Sequence[TaskRequest]) -> list[TaskResult]:
    prepared = list(map(task.preprocess_request, requests))
    return list(
        map(task.postprocess_predictions, prepared, predict_batch(task.predictors, prepared), strict=True)
    )


def run_task_on_texts(task: AnyTask, texts: Iterable[str]) -> list[TaskResult]:
    return run_task(task, [TaskRequest(text) for text in texts])


def predict_symbols(task: CommandTask, sources: Iterable[Sequence[str]]) -> list[list[str]]:
    """Returns the parser's raw output for each delexicalized source."""
    return [symbols.split() for symbols, _ in task.predict([" ".join(source) for source in sources])]


def needs_review(result: TaskResult) -> bool:
    return bool(result.review_reasons)


def format_review_reasons(result: TaskResult) -> list[str]:
    """Returns the reasons as they are serialized in a record."""
    return list(map(str, result.review_reasons))
