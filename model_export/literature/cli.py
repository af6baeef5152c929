"""`railstream train literature` and `railstream evaluate literature`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from model_export.comparison.held_out import TrainingSplit, select_training_split
from model_export.datasets.splits import select_split
from model_export.datasets.summaries import read_summary_pairs, split_summary_pairs
from model_export.datasets.unlabelled_rows import UnlabelledRows
from model_export.evaluation.runner import create_task
from model_export.evaluation.summary_scores import score_summaries, write_held_out_report
from model_export.literature.config import PRESETS, TrainingConfig
from model_export.options import (
    DIRECTORY,
    FILE,
    LEARNING_RATE,
    POSITIVE_INTEGER,
    create_evaluate_command,
    create_train_command,
    print_check_result,
    print_metrics,
    print_unlabelled_use,
    skip_unlabelled_rows,
    split_option,
    summariser_preset_option,
)
from streamer.formats.readers.reading import FileOptions
from streamer.inference.model_directory import open_model
from streamer.tasks.literature.task import MAX_CHARACTERS, LiteratureTask
from streamer.tasks.registry import find_model
from streamer.tasks.reports.task import MAX_CHARACTERS as MAX_PAPER_CHARACTERS


@create_train_command
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default="runs/literature",
    show_default=True,
    help="Checkpoint directory.",
)
@summariser_preset_option
@click.option(
    "--papers", type=FILE, help="A `reports` training file, whose texts the starter also learns from."
)
@click.option(
    "--generator", help=f"A BART's or a BERT's name or directory.  [default: {TrainingConfig.generator}]"
)
@click.option(
    "--encoder-layers",
    type=POSITIVE_INTEGER,
    help=f"Layers from a BERT.  [default: {TrainingConfig.encoder_layers}]",
)
@click.option(
    "--decoder-layers",
    type=POSITIVE_INTEGER,
    help=f"Layers from a BERT.  [default: {TrainingConfig.decoder_layers}]",
)
@click.option(
    "--observer", help="A causal language model's name or directory, or `none`.  [default: trained]"
)
@click.option(
    "--words", type=click.IntRange(min=0), help=f"Domain words to add.  [default: {TrainingConfig.words}]"
)
@click.option("--rate", type=LEARNING_RATE, help=f"The learning rate.  [default: {TrainingConfig.rate}]")
@click.option("--epochs", type=POSITIVE_INTEGER, help=f"Training epochs.  [default: {TrainingConfig.epochs}]")
def train(
    file: Path | None,
    output_directory: Path,
    check: bool,
    file_options: FileOptions,
    work_directory: Path,
    preset: str,
    papers: Path | None,
    **overrides: Any,
) -> TrainingSplit | None:
    """Train on FILE, whose rows have `text` and `summary`, or `abstract` and `title`."""
    if file is None:
        raise click.UsageError(
            "Give a FILE of abstracts and their summaries. This task has no starter corpus."
        )
    if papers and not PRESETS[preset].student:
        raise click.UsageError("--papers needs --preset starter, because only a student learns from it.")
    unlabelled = UnlabelledRows("literature")
    pairs = read_summary_pairs(file, "literature", file_options, MAX_CHARACTERS, unlabelled.collect_row)
    paper_pairs = read_summary_pairs(papers, "reports", file_options, MAX_PAPER_CHARACTERS) if papers else []
    paper_texts = [pair.text for pair in paper_pairs if pair.split == "train"]
    if check:
        print_check_result(file, len(pairs), unlabelled)
        return None
    print_unlabelled_use(unlabelled)
    pairs = split_summary_pairs(pairs)
    from model_export.literature.training import train_model  # imports torch

    model_directory = output_directory / "literature"
    training_config = replace(
        PRESETS[preset], **{name: value for name, value in overrides.items() if value is not None}
    )
    train_model(pairs, training_config, model_directory, work_directory, paper_texts)
    task = create_task(LiteratureTask, open_model("literature", model_directory))
    print_metrics(write_held_out_report(task, pairs, model_directory))
    return select_training_split(pairs)


@create_evaluate_command
@split_option
def evaluate(file: Path, file_options: FileOptions, models: Path | None, split: str | None) -> None:
    """Score the model's summaries against those in FILE, by ROUGE on characters."""
    with skip_unlabelled_rows("literature") as divert_row:
        pairs = read_summary_pairs(file, "literature", file_options, MAX_CHARACTERS, divert_row)
    pairs = select_split(pairs, split, file)
    task = create_task(LiteratureTask, find_model("literature", models))
    print_metrics(score_summaries(task, pairs))
