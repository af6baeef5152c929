"""Trains into a staging directory, compares the result with the published model, and publishes it."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import click
import orjson

from model_export.comparison.held_out import (
    TRAINING_HASHES_FILE,
    TrainingSplit,
    judge_candidate,
    write_training_hashes,
)
from model_export.comparison.rows import ComparisonRow, convert_labelled_row, read_comparison_rows
from model_export.comparison.scorer import load_scorer
from model_export.export.versions import ModelVersions
from streamer.errors import SetupError
from streamer.formats.readers.reading import FileOptions
from streamer.inference.models_layout import MANIFEST
from streamer.pipeline.settings import PipelineSettings

COMPARISON_FILE = "comparison.json"
_GENERATED_NAMES = (MANIFEST, COMPARISON_FILE, TRAINING_HASHES_FILE, "report", "report.json")


@dataclass(frozen=True)
class ReleasePolicy:
    publish: str  # "unless-worse", "always" or "never"
    tolerance: float
    test_rows: list[ComparisonRow]  # if not empty, they replace the held-out rows
    settings: PipelineSettings  # holds the task's options, such as the rule table


def read_test_rows(
    file: Path, task: str, file_options: FileOptions, settings: PipelineSettings
) -> list[ComparisonRow]:
    with file.open("rb") as stream:
        rows = read_comparison_rows(stream, str(file), task, file_options, settings)
        if labelled_rows := [row for row in rows if row.label is not None]:
            return labelled_rows
    raise SetupError(f"--test-file {file} has no labelled rows.")


def train_and_release(
    versions: ModelVersions, train: Callable[[Path], TrainingSplit | None], policy: ReleasePolicy
) -> None:
    """`train` writes the model to the subdirectory TASK of its argument."""
    task, models_directory = versions.task, versions.models_directory
    with versions.create_staging_directory() as staging_directory:
        for path in _list_user_files(versions.published):
            (staging_directory / task).mkdir(exist_ok=True)
            (shutil.copytree if path.is_dir() else shutil.copy2)(path, staging_directory / task / path.name)
        if (split := train(staging_directory)) is None:
            return
        write_training_hashes(staging_directory / task, split.training_texts)
        rows = policy.test_rows or [convert_labelled_row(row, load_scorer(task)) for row in split.held_out]
        with versions.lock():
            versions.keep_as_candidate(staging_directory)  # first, so that no later failure loses it
            settings = replace(policy.settings, models=versions.candidate)
            verdict = judge_candidate(task, rows, settings, models_directory, policy.tolerance)
            click.echo(verdict.explanation, err=True)
            if verdict.scores:
                scores = orjson.dumps(verdict.scores, option=orjson.OPT_INDENT_2)
                (versions.candidate / task / COMPARISON_FILE).write_bytes(scores)
            if policy.publish == "always" or (policy.publish != "never" and verdict.is_publishable):
                publish_version(versions, versions.candidate)
                return
    message = (
        f"The new model is not published. It is in {versions.candidate / task}.\n"
        f"To see the differences: railstream compare {task} FILE --baseline {models_directory} "
        f"--candidate {versions.candidate}\n"
        f"To publish it: railstream publish {task} --models {models_directory}"
    )
    if policy.publish != "never":
        raise click.ClickException(message)
    click.echo(message, err=True)


def publish_version(versions: ModelVersions, source: Path) -> None:
    previous = versions.publish(source)
    click.echo(
        f"The model is in {versions.published}. "
        f"To undo this: railstream rollback {versions.task} --models {versions.models_directory}",
        err=True,
    )
    report_replaced_edits(previous / versions.task, versions.published)


def report_replaced_edits(replaced_model: Path, published_model: Path) -> None:
    """Names each user's file of `replaced_model` whose content `published_model` does not start with."""
    for path in filter(Path.is_file, _list_user_files(replaced_model)):
        current = published_model / path.name
        if not (current.is_file() and current.read_bytes().startswith(path.read_bytes())):
            click.echo(f"{path} is no longer in service. Copy any edits that you still need.", err=True)


def _list_user_files(model_directory: Path) -> list[Path]:
    """The entries that the manifest does not list, such as the problem library."""
    with suppress(OSError, ValueError, KeyError, TypeError):  # there is no model, or it is damaged
        names = {*_GENERATED_NAMES, *orjson.loads((model_directory / MANIFEST).read_bytes())["files"]}
        return [path for path in model_directory.iterdir() if path.name not in names and path.exists()]
    return list(model_directory.glob("*.toml"))
