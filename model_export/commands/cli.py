"""`railstream train commands` and `railstream evaluate commands`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import orjson

from model_export.commands.config import PRESETS
from model_export.commands.dataset import read_commands
from model_export.commands.evaluation import compute_metrics, evaluate_commands
from model_export.comparison.held_out import TrainingSplit
from model_export.datasets.unlabelled_rows import UnlabelledRows, has_label
from model_export.evaluation.runner import create_task, format_review_reasons
from model_export.options import (
    DIRECTORY,
    POSITIVE_INTEGER,
    create_evaluate_command,
    create_train_command,
    print_check_result,
    print_unlabelled_use,
    skip_unlabelled_rows,
)
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.commands.alignment import align_command
from streamer.tasks.commands.labels import LabelledCommand, build_validation_lexer
from streamer.tasks.commands.task import CommandTask
from streamer.tasks.registry import find_model


@create_train_command
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default="runs/commands",
    show_default=True,
    help="Checkpoint directory.",
)
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), help="[default: fine-tune with FILE, else two-core]"
)
@click.option("--teacher", help="A Hugging Face BART or BERT name or directory.")
@click.option("--teacher-steps", type=click.IntRange(min=0))
@click.option("--student-steps", type=POSITIVE_INTEGER)
@click.option("--head-steps", type=click.IntRange(min=0), help="0 trains no one-pass head.")
@click.option(
    "--student-width", type=click.IntRange(min=96), help="A multiple of 32. [default: the teacher's]"
)
@click.option("--student-encoder-layers", type=POSITIVE_INTEGER)
@click.option("--student-decoder-layers", type=POSITIVE_INTEGER)
@click.option("--batch-size", type=POSITIVE_INTEGER)
@click.option("--learning-rate", type=click.FloatRange(min=0, min_open=True))
@click.option("--pseudo-label-threshold", type=click.FloatRange(0, 1), help="ROUGE-2, from 0 to 1.")
@click.option(
    "--max-seconds", type=POSITIVE_INTEGER, help="Shortens the schedules to fit this training time."
)
@click.option("--data-workers", type=click.IntRange(min=0), help="Processes that generate examples.")
@click.option("--seed", type=click.IntRange(0, 2**31))
def train(
    file: Path | None,
    output_directory: Path,
    check: bool,
    file_options: FileOptions,
    work_directory: Path,
    preset: str | None,
    **overrides: Any,
) -> TrainingSplit | None:
    """Train on FILE, whose rows have `text`, `issued_at` and `actions`, mixed with generated commands.

    With no FILE, rebuild the starter model. Options override the preset. Run the same command again to
    resume from its last checkpoint.
    """
    training_config = PRESETS[preset or ("fine-tune" if file else "two-core")]
    training_config = replace(
        training_config, **{name: value for name, value in overrides.items() if value is not None}
    )
    unlabelled = UnlabelledRows("commands")
    lines = _read_validated_lines(file, file_options, unlabelled) if file else []
    if check:
        print_check_result(file, len(lines), unlabelled)
        return None
    print_unlabelled_use(unlabelled)
    from model_export.commands.training import train_parser  # imports torch

    with TemporaryDirectory() as temporary_directory:
        (jsonl_path := Path(temporary_directory, "labelled.jsonl")).write_bytes(b"\n".join(lines))
        held_out = train_parser(
            training_config, jsonl_path if file else None, output_directory / "commands", work_directory
        )
    click.echo(orjson.dumps(compute_metrics(held_out)))
    click.echo("These scores are on the rows that calibrated the model.", err=True)
    commands = [row.command for row in held_out]
    texts = {orjson.loads(line)["text"] for line in lines}
    return TrainingSplit(commands, texts - {command.request.text for command in commands})


def _read_validated_lines(file: Path, file_options: FileOptions, unlabelled: UnlabelledRows) -> list[bytes]:
    """Validates and aligns each row of `file`, and returns the rows as JSON Lines."""
    lexer = build_validation_lexer(
        read_commands(file, file_options, lambda command: command, unlabelled.collect_row)
    )

    def serialize_command(command: LabelledCommand) -> bytes:
        align_command(command, lexer)
        text, day = command.request.text, command.request.issued_on
        return orjson.dumps(
            {
                "id": command.id,
                "text": text,
                "issued_at": day,
                "actions": command.actions,
                "review": command.is_unsupported,
            }
        )

    return read_commands(file, file_options, serialize_command, lambda row: not has_label("commands", row))


@create_evaluate_command
@click.option(
    "--report", type=DIRECTORY, default="runs/commands-report", show_default=True, help="Output directory."
)
def evaluate(file: Path, file_options: FileOptions, models: Path | None, report: Path) -> None:
    """Parse each command in FILE as the worker would, print the scores, and write the mismatched rows."""
    task = create_task(CommandTask, find_model("commands", models))
    with skip_unlabelled_rows("commands") as divert_row:
        rows = evaluate_commands(task, read_commands(file, file_options, lambda command: command, divert_row))
    metrics = orjson.dumps(
        {"model": task.model_version, **compute_metrics(rows)}, option=orjson.OPT_APPEND_NEWLINE
    )
    mismatches = [
        {
            "id": row.command.id,
            "text": row.command.request.text,
            "exact": row.exact,
            "review": format_review_reasons(row.result),
            "labelled": row.command.actions,
            "parsed": row.result.fields["actions"],
        }
        for row in rows
        if not row.exact or row.facts[0] - row.facts[1]
    ]
    report.mkdir(parents=True, exist_ok=True)
    (report / "scores.json").write_bytes(metrics)
    (report / "misses.jsonl").write_bytes(b"".join(orjson.dumps(mismatch) + b"\n" for mismatch in mismatches))
    click.echo(metrics, nl=False)
    click.echo(f"{len(mismatches)} rows differ from their labels: see {report / 'misses.jsonl'}.", err=True)
