"""`railstream train hazards` and `railstream evaluate hazards`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from model_export.comparison.held_out import TrainingSplit, select_training_split
from model_export.datasets.splits import select_split
from model_export.datasets.unlabelled_rows import UnlabelledRows
from model_export.evaluation.classification import write_report
from model_export.evaluation.runner import create_task
from model_export.hazards import evaluation
from model_export.hazards.config import STARTER_CONFIG, WITH_STARTER_CONFIG, TrainingConfig
from model_export.hazards.corpus.generator import generate_starter_findings
from model_export.hazards.dataset import read_findings, split_findings
from model_export.options import (
    DIRECTORY,
    FILE,
    create_evaluate_command,
    create_train_command,
    print_check_result,
    print_unlabelled_use,
    skip_unlabelled_rows,
    split_option,
    unlabelled_option,
)
from streamer.formats.readers.reading import FileOptions
from streamer.inference.model_directory import open_model
from streamer.tasks.hazards.labels import LabelledFinding, is_valid_text
from streamer.tasks.hazards.problem_library import FILE_NAME
from streamer.tasks.hazards.task import HazardTask
from streamer.tasks.registry import find_model

ROW_COUNT = click.IntRange(min=2)
MAX_REPEATS = 50


@create_train_command
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default="runs/hazards",
    show_default=True,
    help="Checkpoint directory.",
)
@click.option("--with-starter", is_flag=True, help="Keep the starter's labels and examples beside FILE's.")
@click.option("--encoder", help=f"A BERT model's name or directory.  [default: {TrainingConfig.encoder}]")
@click.option("--epochs", type=click.IntRange(min=1), help="Teacher epochs.  [default: 4 to 20, by size]")
@click.option(
    "--teacher-rows", type=ROW_COUNT, help=f"Maximum teacher rows.  [default: {TrainingConfig.teacher_rows}]"
)
@click.option(
    "--student-rows", type=ROW_COUNT, help=f"Student examples.  [default: {TrainingConfig.student_rows}]"
)
@click.option(
    "--all-layers/--no-all-layers",
    default=None,
    help="Also train the teacher's embeddings and lowest layers.",
)
@unlabelled_option
@click.option(
    "--pseudo-label-threshold",
    "pseudo_threshold",
    type=click.FloatRange(0, 1),
    help=f"The teacher's minimum probability.  [default: {TrainingConfig.pseudo_threshold}]",
)
def train(
    file: Path | None,
    output_directory: Path,
    check: bool,
    file_options: FileOptions,
    work_directory: Path,
    with_starter: bool,
    unlabelled_file: Path | None,
    **overrides: Any,
) -> TrainingSplit | None:
    """Train on FILE, whose rows have `text` and `label`. The teacher labels the rows without one.

    With no FILE, rebuild the starter model, which needs a GPU.
    """
    unlabelled = UnlabelledRows("hazards")
    user_rows = read_findings(file, file_options, unlabelled.collect_row) if file else []
    if unlabelled_file:
        unlabelled.collect_file(unlabelled_file, file_options)
    if check:
        print_check_result(file, len(user_rows), unlabelled)
        return None
    rows = split_findings(_merge_with_starter(user_rows) if with_starter or not file else user_rows)
    training_config = replace(
        WITH_STARTER_CONFIG if with_starter else TrainingConfig() if file else STARTER_CONFIG,
        **{name: value for name, value in overrides.items() if value is not None},
    )
    from model_export.hazards.training import evaluate_teacher, train_model  # imports torch

    model_directory = output_directory / "hazards"
    texts = [request.text for request in unlabelled.requests if is_valid_text(request.text)]
    result = train_model(rows, training_config, model_directory, work_directory, texts)
    print_unlabelled_use(unlabelled, result.pseudo_label_count)
    task = create_task(HazardTask, open_model("hazards", model_directory))
    split = "test" if any(row.split == "test" for row in rows) else "dev"
    if held_out := [row for row in rows if row.split == split]:
        scores, metrics = evaluation.evaluate_findings(task, held_out)
        metrics |= evaluate_teacher(result.teacher, task.labels, held_out)
        click.echo(
            write_report(scores, model_directory / "report", f"{task.model_version}, {split} rows", metrics)
        )
    else:
        click.echo("There is no report: with under five rows a label, none could be held out.")
    click.echo(f"Set each label's department in the model's {FILE_NAME}.")
    return select_training_split(rows)


def _merge_with_starter(user_rows: list[LabelledFinding]) -> list[LabelledFinding]:
    """Repeats the user's training rows up to 25% of the starter's count, so that they affect the model."""
    starter = generate_starter_findings()
    train_rows = [row for row in user_rows if row.split == "train"]
    repeats = min(MAX_REPEATS, len(starter) // (4 * len(train_rows) or 1))
    return starter + user_rows + train_rows * (repeats - 1)


@create_evaluate_command
@click.option(
    "--problem-library", type=FILE, envvar="RAILSTREAM_PROBLEM_LIBRARY", help="Replaces the model's library."
)
@split_option
@click.option(
    "--report", type=DIRECTORY, default="runs/hazards-report", show_default=True, help="Output directory."
)
def evaluate(
    file: Path,
    file_options: FileOptions,
    models: Path | None,
    problem_library: Path | None,
    split: str | None,
    report: Path,
) -> None:
    """Score the model on FILE, and write per-class metrics and a confusion matrix."""
    with skip_unlabelled_rows("hazards") as divert_row:
        rows = select_split(read_findings(file, file_options, divert_row), split, file)
    task = create_task(HazardTask, find_model("hazards", models), problem_library=problem_library)
    scores, metrics = evaluation.evaluate_findings(task, rows)
    splits = " and ".join(dict.fromkeys(row.split for row in rows))
    click.echo(write_report(scores, report, f"{task.model_version}, {splits} rows", metrics))
    if unknown := {row.label for row in rows} - {None, *task.labels}:
        click.echo(
            f"The model lacks {len(unknown)} of the file's labels. Their rows count as {evaluation.NOVEL}."
        )
    click.echo(f"The report is in {report}.")
