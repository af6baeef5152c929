"""The rows of a comparison: the messages that both models process, each with its label if it has one."""

from collections.abc import Iterator, Sequence
from io import BufferedIOBase
from typing import Any, NamedTuple

import orjson

from model_export.comparison.scorer import Scorer, load_scorer
from model_export.datasets.labelled_rows import Fields
from model_export.datasets.unlabelled_rows import has_label
from streamer.errors import InvalidInputError, SetupError
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.formats.readers.rows import build_message, format_source
from streamer.pipeline.decoder import decode_message
from streamer.pipeline.messages import InputMessage, slice_messages
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.labels import validate_row_text


class ComparisonRow(NamedTuple):
    message: InputMessage
    label: Any = None  # the task's labelled row


def convert_labelled_row(labelled_row: Any, scorer: Scorer[Any]) -> ComparisonRow:
    request = scorer.get_request(labelled_row)
    fields = {"text": request.text, "issued_at": request.issued_at or request.issued_on}
    return ComparisonRow(build_message(fields, {"file": "held-out", "line": 1}), labelled_row)


def read_comparison_rows(
    stream: BufferedIOBase,
    file_name: str,
    task: str,
    file_options: FileOptions,
    settings: PipelineSettings,
    *,
    ignore_labels: bool = False,
) -> Iterator[ComparisonRow]:
    """Raises SetupError for an invalid label. A row without a valid text is left to the pipeline."""
    scorer = load_scorer(task)
    parse_row = scorer.create_parser(settings)
    batches = read_batches(
        stream, file_name, task, file_options, extra_names=scorer.column_names, rename_all=True
    )
    for message, fields in _merge_rows((message for batch in batches for message in batch), task, scorer):
        try:
            label = parse_row(fields) if has_label(task, fields) and not ignore_labels else None
        except (ValueError, InvalidInputError) as error:
            raise SetupError(f"{file_name}, {format_source(message.source)}: {error}") from error
        yield ComparisonRow(message, label)


def process_rows(pipeline: Pipeline, rows: Sequence[ComparisonRow]) -> Iterator[dict[str, Any]]:
    """Yields each row's record, as a consumer would parse it."""
    for messages in slice_messages([row.message for row in rows], pipeline.task.spec.slice_bytes):
        yield from (orjson.loads(result.serialized) for result in pipeline.process(messages))


def _merge_rows(
    messages: Iterator[InputMessage], task: str, scorer: Scorer[Any]
) -> Iterator[tuple[InputMessage, Fields]]:
    previous: tuple[InputMessage, Fields] | None = None
    for message in messages:
        try:
            validate_row_text(fields := decode_message(message, task))
        except ValueError, InvalidInputError:
            fields = {}
        if previous and scorer.merge_rows and scorer.merge_rows(previous[1], fields):
            continue
        if previous:
            yield previous
        previous = message, fields
    if previous:
        yield previous
