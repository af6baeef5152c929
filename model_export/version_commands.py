"""`railstream publish` and `railstream rollback`."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from model_export.export.release import publish_version, report_replaced_edits
from model_export.export.versions import ModelVersions
from streamer.cli.options import TASK_FILE_SETTINGS, add_settings_options
from streamer.errors import SetupError
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, list_available_tasks, load_task

_VISIBLE_SETTINGS = ["models", *TASK_FILE_SETTINGS]


@click.command("publish")
@click.argument("task", type=click.Choice(list(TASKS)))
@click.option(
    "--from",
    "source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Copy the model from this directory, laid out like --models.  [default: the kept candidate]",
)
@add_settings_options(PipelineSettings, _VISIBLE_SETTINGS)
def publish(settings: PipelineSettings, task: str, source: Path | None) -> None:
    """Publish a model that `train` kept aside.

    The model is validated, and replaces the task's model in --models (default: models) atomically.
    """
    versions = ModelVersions(settings.models or Path("models"), task)
    if not ((source or versions.candidate) / task).is_dir():
        raise SetupError(
            f"There is no model to publish: {(source or versions.candidate) / task} does not exist."
        )
    with versions.create_staging_directory() as staging_directory, versions.lock():
        if source:
            shutil.copytree(source / task, staging_directory / task)
        version_directory = staging_directory if source else versions.candidate
        model_version = _validate_model(task, version_directory, settings)
        publish_version(versions, version_directory)
    click.echo(f"Published {model_version}.")


@click.command("rollback")
@click.argument("task", type=click.Choice(list(TASKS)))
@add_settings_options(PipelineSettings, _VISIBLE_SETTINGS)
def rollback(settings: PipelineSettings, task: str) -> None:
    """Return to the model that was published before the current one.

    It changes --models (default: models) atomically. Repeat it to go further back.
    """
    versions = ModelVersions(settings.models or Path("models"), task)
    if not (earlier_versions := versions.list_earlier_versions()) and not versions.is_interrupted():
        raise SetupError(f"{versions.published} has no earlier version. `train` and `publish` keep one.")
    with versions.lock():
        if versions.restore_displaced_model():
            click.echo(f"Restored {versions.published} after an interrupted switch.")
            return
        if versions.list_earlier_versions() != earlier_versions:
            raise SetupError(
                f"Another command has just changed {versions.published}. Nothing was rolled back."
            )
        previous = earlier_versions[-1]
        if task not in list_available_tasks(previous):
            raise SetupError(f"{versions.published} is the first version, and `{task}` has no starter model.")
        model_version = _validate_model(task, previous, settings)
        versions.roll_back(previous)
    starter_note = "" if versions.published.exists() else ", the starter model"
    click.echo(f"Rolled back to {model_version}{starter_note}.")
    if (versions.withdrawn / task).exists():
        click.echo(
            f"To undo this: railstream publish {task} --models {versions.models_directory} "
            f"--from {versions.withdrawn}",
            err=True,
        )
        report_replaced_edits(versions.withdrawn / task, versions.published)


def _validate_model(task: str, models_directory: Path, settings: PipelineSettings) -> str:
    """Loads and runs the model as a worker would, and returns its version."""
    with closing(Pipeline(load_task(task, replace(settings, models=models_directory)), settings)) as pipeline:
        pipeline.run_self_test()
        return pipeline.task.model_version
