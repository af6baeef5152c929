"""How a task's labels are read from a row, and how a record is scored against them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from model_export.datasets.labelled_rows import Fields
from streamer.formats.readers.columns import FieldAliases
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.spec import TaskRequest


def _get_text_request(row: Any) -> TaskRequest:
    return TaskRequest(row.text)


@dataclass(frozen=True, kw_only=True)
class Scorer[Row]:
    """`Row` is the task's labelled row, as its training code reads it."""

    metric: str  # the name of the mean of `score_record`
    column_names: FieldAliases
    # The parser raises ValueError for an invalid label.
    create_parser: Callable[[PipelineSettings], Callable[[Fields], Row]]
    score_record: Callable[[Row, Mapping[str, Any]], float]  # from 0 to 1; never called for an error record
    get_label: Callable[[Row], object]  # for display
    get_request: Callable[[Row], TaskRequest] = _get_text_request
    merge_rows: Callable[[Fields, Fields], bool] | None = None  # as in `read_labelled_rows`


def load_scorer(task: str) -> Scorer[Any]:
    return resolve_name(f"model_export.{task}.scoring:SCORER")
