"""`railstream compare`: two models on the same rows, labelled or not."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from io import BufferedReader
from itertools import batched, chain
from pathlib import Path
from typing import Any

import click
import orjson

from model_export.comparison.rows import ComparisonRow, process_rows, read_comparison_rows
from model_export.comparison.scorer import load_scorer
from model_export.comparison.scores import ModelScores
from streamer.cli.options import TASK_FILE_SETTINGS, add_file_options, add_settings_options, get_file_name
from streamer.cli.output_options import add_output_options, reject_workbook_on_stdout
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.formats.writers.output_file import open_output
from streamer.formats.writers.progress import show_progress
from streamer.operations.differences import (
    Difference,
    DifferenceCounts,
    extract_compared_values,
    find_difference,
    open_difference_writer,
)
from streamer.operations.message_content import read_input_text
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, load_task

_MODELS_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)
_BATCH_ROW_COUNT = 256


@click.command("compare")
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("file", type=click.File("rb"))
@click.option("--baseline", type=_MODELS_DIRECTORY, help="Laid out like --models.  [default: the starter]")
@click.option("--candidate", type=_MODELS_DIRECTORY, help="Laid out like --models.  [default: the starter]")
@click.option("--ignore-labels", is_flag=True, help="Neither validate nor score FILE's label columns.")
@add_output_options
@add_file_options
@add_settings_options(PipelineSettings, [*TASK_FILE_SETTINGS, "device", "threads"])
def compare(
    settings: PipelineSettings,
    task: str,
    file: BufferedReader,
    baseline: Path | None,
    candidate: Path | None,
    ignore_labels: bool,
    output: Path,
    output_format: str,
    file_options: FileOptions,
) -> None:
    """Show the rows of FILE on which two models differ.

    Both models are scored on the rows that have labels. The last line of standard output is a JSON summary.
    """
    reject_workbook_on_stdout(output, output_format)
    file_name = get_file_name(file)
    with (
        closing(_open_pipeline(task, baseline, settings)) as baseline_pipeline,
        closing(_open_pipeline(task, candidate, settings)) as candidate_pipeline,
    ):
        comparison = _Comparison(baseline_pipeline, candidate_pipeline)
        rows = read_comparison_rows(
            file, file_name, task, file_options, settings, ignore_labels=ignore_labels
        )
        batches = batched(rows, _BATCH_ROW_COUNT, strict=False)
        if (first_batch := next(batches, None)) is None:
            raise SetupError(f"{file_name} has no rows.")
        with (
            open_output(output, output_format, file) as stream,
            show_progress(file_name, enabled=not stream.isatty()) as advance_progress,
            open_difference_writer(stream, output_format, ("label", "better")) as write_difference,
        ):
            for batch in chain([first_batch], batches):
                for difference in comparison.compare_rows(batch):
                    write_difference(difference)
                advance_progress(len(batch))
    click.echo(orjson.dumps(comparison.build_summary()))


def _open_pipeline(task: str, models_directory: Path | None, settings: PipelineSettings) -> Pipeline:
    loaded_task = load_task(task, replace(settings, models=models_directory))
    if models_directory and not (models_directory / task).exists():
        click.echo(f"{models_directory} has no `{task}` model, so it stands for the starter.", err=True)
    return Pipeline(loaded_task, settings)


class _Comparison:
    def __init__(self, baseline: Pipeline, candidate: Pipeline) -> None:
        self._pipelines, self._spec = (baseline, candidate), baseline.task.spec
        self._scorer = load_scorer(self._spec.name)
        self._scores = [ModelScores(self._scorer, each.task.model_version) for each in self._pipelines]
        self._counts = DifferenceCounts()
        self._better_counts = {"baseline": 0, "candidate": 0}

    def compare_rows(self, rows: tuple[ComparisonRow, ...]) -> Iterator[Difference]:
        for row, *records in zip(rows, *(process_rows(each, rows) for each in self._pipelines), strict=True):
            baseline_score, candidate_score = (
                scores.add_record(record, row.label)
                for scores, record in zip(self._scores, records, strict=True)
            )
            difference = find_difference(*(extract_compared_values(each, self._spec) for each in records))
            self._counts.add_row(difference)
            if not difference:
                continue
            difference |= {
                "id": records[0]["id"],
                "text": read_input_text(row.message, self._spec.name),
                "source": row.message.source,
            }
            if row.label is not None:
                difference["label"] = self._scorer.get_label(row.label)
            if baseline_score != candidate_score:
                difference["better"] = "baseline" if baseline_score > candidate_score else "candidate"
                self._better_counts[difference["better"]] += 1
            yield difference

    def build_summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = self._counts.build_summary() | {
            "labelled_count": self._scores[0].labelled_count
        }
        for (side, better_count), scores in zip(self._better_counts.items(), self._scores, strict=True):
            summary[side] = scores.build_summary() | (
                {"better_count": better_count} if scores.labelled_count else {}
            )
        return summary
