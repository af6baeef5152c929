"""`railstream run`: the worker's pipeline, from a file to a file or a pipe."""

from contextlib import closing
from io import BufferedReader
from itertools import chain
from pathlib import Path

import click

from streamer.cli.garbage_collector import tune_garbage_collector
from streamer.cli.options import add_file_options, add_settings_options, get_file_name
from streamer.cli.output_options import add_output_options
from streamer.formats.readers.reading import FileOptions, read_batches
from streamer.formats.writers.output_file import open_output
from streamer.formats.writers.progress import show_progress
from streamer.formats.writers.writers import open_writer
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, load_task


@click.command("run")
@click.argument("task", type=click.Choice(list(TASKS)))
@click.argument("file", type=click.File("rb"), default="-")
@add_output_options
@add_file_options
@add_settings_options(PipelineSettings)
def run_command(
    settings: PipelineSettings,
    task: str,
    file: BufferedReader,
    output: Path,
    output_format: str,
    file_options: FileOptions,
) -> None:
    """Process a file without Kafka.

    FILE, or standard input, is JSON Lines, JSON, CSV, TSV, plain text, RTF, or a Word, Excel or WPS file.
    One record is written for each row, in order. The exit status is 1 if any has the status "error".
    """
    file_name = get_file_name(file)
    row_count = error_count = 0
    with closing(Pipeline(load_task(task, settings), settings)) as pipeline:
        tune_garbage_collector()
        if file.isatty():
            click.echo("Type one text per line. Press Ctrl-D to finish.", err=True)
        batches = read_batches(file, file_name, task, file_options)
        first_batch = next(batches, [])  # read first, so that an unreadable input writes no table header
        with (
            open_output(output, output_format, file) as stream,
            show_progress(file_name, enabled=not (stream.isatty() or file.isatty())) as advance_progress,
            open_writer(stream, output_format, task) as write_results,
        ):
            for messages in chain([first_batch], batches):
                write_results(results := pipeline.process(messages))
                advance_progress(len(results))
                row_count += len(results)
                error_count += sum(result.record["status"] == "error" for result in results)
    if not row_count:
        click.echo(f"{file_name} has no rows.", err=True)
    if error_count:
        raise click.ClickException(
            f'{error_count} of {row_count} rows could not be processed: see status "error".'
        )
