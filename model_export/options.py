"""What the `train` and `evaluate` commands of every task share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click
import orjson

from model_export.comparison.held_out import TrainingSplit
from model_export.datasets.labelled_rows import RowFilter
from model_export.datasets.unlabelled_rows import UnlabelledRows
from model_export.export.release import ReleasePolicy, read_test_rows, train_and_release
from model_export.export.versions import ModelVersions
from streamer.cli.options import CommandFunction, add_file_options
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.labels import SPLITS
from streamer.tasks.registry import TASKS

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DIRECTORY = click.Path(file_okay=False, path_type=Path)
POSITIVE_INTEGER = click.IntRange(min=1)
LEARNING_RATE = click.FloatRange(0, 1, min_open=True)
unlabelled_option = click.option(
    "--unlabelled", "unlabelled_file", type=FILE, help="More rows for the teacher to label, beside FILE's."
)
split_option = click.option(
    "--split", type=click.Choice([*SPLITS, "all"]), help="[default: test if any row is, else all]"
)
summariser_preset_option = click.option(
    "--preset",
    type=click.Choice(["full", "starter"]),
    default="full",
    show_default=True,
    help="`starter` distils a small model, and needs a GPU.",
)


def create_train_command(command: Callable[..., TrainingSplit | None]) -> click.Command:
    """Adds the shared parameters: `command` receives `file`, `output_directory`, `check` and `file_options`.

    `command` is defined in model_export.TASK.cli. It writes the model to `output_directory`/TASK, which is a
    staging directory, and returns the rows on which the model is compared with the published one.
    """
    task = command.__module__.split(".")[-2]

    @wraps(command)
    def invoke_command(
        output_directory: Path, publish: str, tolerance: float, test_file: Path | None, **values: Any
    ) -> None:
        task_options: dict[str, Any] = {name: values.get(name) for name in TASKS[task].list_option_names()}
        settings = PipelineSettings(**task_options)
        test_rows = read_test_rows(test_file, task, values["file_options"], settings) if test_file else []
        if values["check"]:
            command(output_directory=output_directory, **values)
        else:
            train_and_release(
                ModelVersions(output_directory, task),
                lambda staging_directory: command(output_directory=staging_directory, **values),
                ReleasePolicy(publish, tolerance, test_rows, settings),
            )

    shared_parameters = [
        click.Argument(["file"], type=FILE, required=False),
        click.Option(
            ["--out", "output_directory"],
            type=DIRECTORY,
            default="models",
            show_default=True,
            help="Publishes the model as OUT/TASK.",
        ),
        click.Option(["--check"], is_flag=True, help="Check FILE's labels, but train and write nothing."),
        click.Option(
            ["--publish"],
            type=click.Choice(["unless-worse", "always", "never"]),
            default="unless-worse",
            show_default=True,
            help="Whether the new model replaces the current one, or is kept aside.",
        ),
        click.Option(
            ["--tolerance"],
            type=click.FloatRange(0, 1),
            default=0.01,
            show_default=True,
            help="The largest drop of the score, from 0 to 1, that does not count as worse.",
        ),
        click.Option(
            ["--test-file"],
            type=FILE,
            help="Labelled rows to compare the models on.  [default: held-out rows]",
        ),
    ]
    return click.command(params=shared_parameters)(add_file_options(invoke_command))


def create_evaluate_command(command: CommandFunction) -> click.Command:
    """Adds the shared parameters: `command` receives `file`, `models` and `reading`."""
    shared_parameters = [
        click.Argument(["file"], type=FILE),
        click.Option(
            ["--models"], type=DIRECTORY, envvar="RAILSTREAM_MODELS", help="Overrides the starter models."
        ),
    ]
    return click.command(params=shared_parameters)(add_file_options(command))


def print_metrics(metrics: Mapping[str, Any]) -> None:
    click.echo(orjson.dumps(metrics, option=orjson.OPT_INDENT_2).decode())


def print_check_result(file: Path | None, row_count: int, unlabelled: UnlabelledRows) -> None:
    if file is None:
        raise click.UsageError("--check needs a FILE.")
    if not unlabelled.row_count:
        click.echo(f"All {row_count} rows of {file} can be trained on.")
        return
    click.echo(f"All {row_count} labelled rows of {file} can be trained on.")
    click.echo(f"{unlabelled.row_count} rows have no label.")


def print_unlabelled_use(unlabelled: UnlabelledRows, pseudo_label_count: int | None = None) -> None:
    """`pseudo_label_count` is None if the training run has no teacher that could label the rows."""
    if not unlabelled.row_count:
        return
    use = (
        "They were not used, because this training run has no teacher to label them."
        if pseudo_label_count is None
        else f"The model learned {pseudo_label_count} of them from the teacher's pseudo-labels. The others "
        "were below the threshold, held out, invalid or copies of labelled rows."
    )
    click.echo(f"{unlabelled.row_count} rows have no label. {use}", err=True)


@contextmanager
def skip_unlabelled_rows(task: str) -> Iterator[RowFilter]:
    """Yields a reader's `divert_row` for `evaluate`, and then reports the number of diverted rows."""
    unlabelled = UnlabelledRows(task)
    yield unlabelled.collect_row
    if unlabelled.row_count:
        click.echo(f"{unlabelled.row_count} rows have no label, and are not scored.", err=True)
