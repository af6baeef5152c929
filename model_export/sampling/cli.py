"""`railstream sample`."""

from contextlib import closing
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

import click
import orjson

from model_export.datasets.unlabelled_rows import RowBatch, has_label, is_held_out, read_row_batches
from model_export.sampling.selection import Candidate, select_candidates
from model_export.sampling.training_rows import build_training_row, get_class
from model_export.sampling.uncertainty import compute_uncertainty
from model_export.sampling.writer import write_rows
from streamer.cli.options import add_file_options, add_settings_options, get_file_name
from streamer.cli.output_options import add_output_options
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.formats.writers.output_file import open_output
from streamer.formats.writers.progress import show_progress
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, load_task


@dataclass
class _Pool:
    """The rows read so far. The dictionaries are keyed by text, so that a repeated text counts once."""

    task_name: str
    labelled: dict[str, Candidate] = field(default_factory=dict)
    unlabelled: dict[str, tuple[Candidate, bytes]] = field(default_factory=dict)  # with serialized records
    error_count: int = 0

    def add_labelled_rows(self, batch: RowBatch) -> None:
        for _, row in batch:
            if has_label(self.task_name, row) and isinstance(text := row.get("text"), str):
                self.labelled[text] = Candidate(text, 0, get_class(self.task_name, row))

    def add_unlabelled_rows(self, batch: RowBatch, pipeline: Pipeline) -> None:
        batch = [
            (message, row)
            for message, row in batch
            if not has_label(self.task_name, row) and not is_held_out(row)
        ]
        for (_, row), result in zip(batch, pipeline.process([message for message, _ in batch]), strict=True):
            record = result.record
            if record["status"] == "error":
                self.error_count += 1
                continue
            uncertainty = compute_uncertainty(record, record["confidence"], record["status"] == "review")
            candidate = Candidate(row["text"], uncertainty, get_class(self.task_name, record))
            self.unlabelled.setdefault(candidate.text, (candidate, result.serialized))


@click.command("sample")
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("file", type=click.File("rb"))
@click.option("--count", type=click.IntRange(min=1), required=True, help="The number of rows to select.")
@click.option(
    "--labelled",
    "labelled_files",
    type=click.File("rb"),
    multiple=True,
    help="A file of rows that are already labelled. Repeat it for several files.",
)
@add_output_options
@add_file_options
@add_settings_options(PipelineSettings)
def sample(
    settings: PipelineSettings,
    task: str,
    file: BufferedReader,
    count: int,
    labelled_files: tuple[BufferedReader, ...],
    output: Path,
    output_format: str,
    file_options: FileOptions,
) -> None:
    """Select the unlabelled rows of FILE that are most worth labelling.

    The model is uncertain about them, and they differ from each other and from the labelled rows. Each is
    pre-filled with the model's prediction. Correct the output, and give it to `railstream train`.
    """
    pool, file_name = _Pool(task), get_file_name(file)
    for labelled_file in labelled_files:
        if output.resolve() == Path(labelled_file.name).resolve():
            raise SetupError(f"{output} is given as --labelled. Give the output another name.")
        for batch in read_row_batches(labelled_file, get_file_name(labelled_file), task, FileOptions()):
            pool.add_labelled_rows(batch)
    with (
        closing(Pipeline(load_task(task, settings), settings)) as pipeline,
        open_output(output, output_format, file) as stream,
    ):
        with show_progress(file_name, enabled=not file.isatty()) as advance_progress:
            for batch in read_row_batches(file, file_name, task, file_options):
                pool.add_labelled_rows(batch)
                pool.add_unlabelled_rows(batch, pipeline)
                advance_progress(len(batch))
        if pool.error_count:
            click.echo(
                f"{pool.error_count} rows could not be processed. `railstream run` gives the causes.",
                err=True,
            )
        entries = [entry for text, entry in pool.unlabelled.items() if text not in pool.labelled]
        if not entries:
            raise SetupError(f"{file_name} has no valid unlabelled row outside the dev and test splits.")
        indices = select_candidates([each for each, _ in entries], count, list(pool.labelled.values()))
        rows = [
            build_training_row(pipeline.task, candidate.text, orjson.loads(record))
            for candidate, record in map(entries.__getitem__, indices)
        ]
        write_rows(stream, output_format, task, rows)
    click.echo(
        f"Selected {len(indices)} of {len(entries)} distinct unlabelled texts. "
        "The labels are the model's: check each before training.",
        err=True,
    )
