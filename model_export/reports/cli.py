"""`railstream train reports` and `railstream evaluate reports`."""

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
from model_export.incidents.corpus.written_reports import list_writers, read_written_reports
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
from model_export.reports.config import PRESETS, TrainingConfig
from model_export.reports.corpus.investigations import compose_reports
from model_export.reports.corpus.terms import BUILT_IN_TERMS, annotate_with_terms, read_terms
from model_export.reports.dataset import detect_label_kind, read_annotated_documents
from model_export.reports.evaluation import score_sections, score_tagger
from model_export.reports.section_labels import read_labelled_reports
from streamer.formats.readers.reading import FileOptions
from streamer.inference.model_directory import open_model
from streamer.tasks.registry import find_model
from streamer.tasks.reports.task import MAX_CHARACTERS, ReportTask


@create_train_command
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default="runs/reports",
    show_default=True,
    help="Checkpoint directory.",
)
@summariser_preset_option
@click.option("--sections", type=FILE, help="Reports with their `sections` labelled.  [default: built-in]")
@click.option(
    "--entity-graph/--no-entity-graph",
    default=None,
    help="Connect sentences by their entities.  [default: on]",
)
@click.option("--entities", type=FILE, help="Texts with their `entities` marked, to train the tagger on.")
@click.option(
    "--terms", type=FILE, help="Without --entities: your terms, beside the aviation and railway ones."
)
@click.option("--encoder", help=f"A BERT model's name or directory.  [default: {TrainingConfig.encoder}]")
@click.option(
    "--layers", type=POSITIVE_INTEGER, help=f"Encoder layers to keep.  [default: {TrainingConfig.layers}]"
)
@click.option("--rate", type=LEARNING_RATE, help=f"Encoder learning rate.  [default: {TrainingConfig.rate}]")
@click.option(
    "--tagger-epochs", type=POSITIVE_INTEGER, help=f"[default: {TrainingConfig.tagger_epochs}; from terms, 1]"
)
@click.option("--epochs", type=POSITIVE_INTEGER, help=f"Selector epochs.  [default: {TrainingConfig.epochs}]")
@click.option(
    "--summary-characters", type=POSITIVE_INTEGER, help="Target summary length.  [default: FILE's median]"
)
def train(
    file: Path | None,
    output_directory: Path,
    check: bool,
    file_options: FileOptions,
    work_directory: Path,
    preset: str,
    sections: Path | None,
    entities: Path | None,
    terms: Path | None,
    **overrides: Any,
) -> TrainingSplit | None:
    """Train on FILE, whose rows have `text` (or `sentences`) and `summary`."""
    if file is None:
        raise click.UsageError("Give a FILE of reports and their summaries. This task has no starter corpus.")
    if entities and terms:
        raise click.UsageError("Give --entities or --terms, not both. Terms replace missing entity labels.")
    unlabelled = UnlabelledRows("reports")
    pairs = read_summary_pairs(file, "reports", file_options, MAX_CHARACTERS, unlabelled.collect_row)
    annotated = read_annotated_documents(entities) if entities else []
    labelled = split_summary_pairs(read_labelled_reports(sections)) if sections else []
    term_types = read_terms(BUILT_IN_TERMS) | (read_terms(terms) if terms else {})
    if check:
        print_check_result(file, len(pairs), unlabelled)
        return None
    print_unlabelled_use(unlabelled)
    pairs = split_summary_pairs(pairs)
    from model_export.reports.tagger_training import train_tagger  # imports torch
    from model_export.reports.training import train_model

    training_config = TrainingConfig() if entities and preset == "full" else PRESETS[preset]
    training_config = replace(
        training_config, **{name: value for name, value in overrides.items() if value is not None}
    )
    labelled = labelled or compose_reports(training_config.composed_report_count)
    train_reports = [report for report in labelled if report.split == "train"]
    texts = [pair.text for pair in pairs if pair.split == "train"]
    if training_config.summary_by_section:  # a starter also tags accident reports, whatever FILE holds
        accounts = [report.text for report in read_written_reports(list_writers())]
        annotated = annotated or annotate_with_terms(
            [*texts, *(each.text for each in train_reports)], term_types
        )
        texts += accounts * 2
    annotated = annotated or annotate_with_terms(texts, term_types)
    _, tagger = train_tagger(
        [row for row in annotated if row.split == "train"],
        train_reports,
        training_config,
        work_directory,
        texts,
    )
    model_directory = output_directory / "reports"
    train_model(pairs, labelled, tagger, training_config, model_directory)
    task = create_task(ReportTask, open_model("reports", model_directory))
    held_out = [row for row in annotated if row.split != "train"]
    tagging = {"tagger": score_tagger(task.tagger, held_out)} if held_out else {}
    section_scores = score_sections(task, [report for report in labelled if report.split != "train"])
    print_metrics(write_held_out_report(task, pairs, model_directory, **tagging, sections=section_scores))
    return select_training_split(pairs)


@create_evaluate_command
@split_option
def evaluate(file: Path, file_options: FileOptions, models: Path | None, split: str | None) -> None:
    """Score the summaries by ROUGE on characters; or the `sections` or `entities` that FILE's rows have."""
    task = create_task(ReportTask, find_model("reports", models))
    label_kind = detect_label_kind(file, file_options)
    if label_kind == "sections":
        reports = select_split(read_labelled_reports(file, file_options), split, file)
        print_metrics({"model": task.model_version, **score_sections(task, reports)})
    elif label_kind == "entities":
        rows = read_annotated_documents(file, file_options)
        held_out = max({row.split for row in rows} - {"train"}, default=None)  # test, or else dev
        rows = select_split(rows, split or held_out, file)
        print_metrics({"model": task.model_version, **score_tagger(task.tagger, rows)})
    else:
        with skip_unlabelled_rows("reports") as divert_row:
            pairs = read_summary_pairs(file, "reports", file_options, MAX_CHARACTERS, divert_row)
        print_metrics(score_summaries(task, select_split(pairs, split, file)))
