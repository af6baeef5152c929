"""`railstream train incidents` and `railstream evaluate incidents`."""

from dataclasses import replace
from pathlib import Path

import click

from model_export.comparison.held_out import TrainingSplit
from model_export.datasets.unlabelled_rows import UnlabelledRows
from model_export.evaluation.runner import create_task
from model_export.incidents.config import (
    FINE_TUNING_STEPS,
    NO_TEACHER_CONFIG,
    STARTER_READER_CONFIG,
    STARTER_STEPS,
    ReaderTrainingConfig,
)
from model_export.incidents.corpus.generator import list_events
from model_export.incidents.dataset import convert_to_example, read_reports
from model_export.incidents.evaluation import evaluate_reports
from model_export.incidents.scoring import read_validation_reports
from model_export.options import (
    DIRECTORY,
    FILE,
    POSITIVE_INTEGER,
    create_evaluate_command,
    create_train_command,
    print_check_result,
    print_unlabelled_use,
    skip_unlabelled_rows,
)
from streamer.formats.readers.reading import FileOptions
from streamer.tasks.incidents.lexicon import read_lexicon
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.incidents.task import IncidentTask
from streamer.tasks.registry import find_model

_READER_CONFIGS = {
    "distil": ReaderTrainingConfig(),
    "starter": STARTER_READER_CONFIG,
    "no-teacher": NO_TEACHER_CONFIG,
}
rules_option = click.option("--rules", type=FILE, envvar="RAILSTREAM_RULES", help="Replaces the rule table.")
lexicon_option = click.option(
    "--lexicon", type=FILE, envvar="RAILSTREAM_LEXICON", help="Extends the lexicon."
)


@create_train_command
@rules_option
@lexicon_option
@click.option(
    "--steps",
    type=click.IntRange(min=10),
    default=STARTER_STEPS,
    show_default=True,
    help="Steps for the event model.",
)
@click.option(
    "--reader-steps",
    type=POSITIVE_INTEGER,
    default=FINE_TUNING_STEPS,
    show_default=True,
    help="Steps for the fact reader, if rows have `facts`.",
)
@click.option(
    "--rebuild-reader",
    type=click.Choice(list(_READER_CONFIGS)),
    help="Retrain the fact reader. `distil` needs a GPU, and `starter` continues from the starter.",
)
@click.option(
    "--encoder", default=ReaderTrainingConfig.encoder, show_default=True, help="For --rebuild-reader."
)
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default="runs/incidents",
    show_default=True,
    help="Checkpoint directory.",
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
def train(
    file: Path | None,
    output_directory: Path,
    check: bool,
    file_options: FileOptions,
    rules: Path | None,
    lexicon: Path | None,
    steps: int,
    reader_steps: int,
    rebuild_reader: str | None,
    encoder: str,
    work_directory: Path,
    seed: int,
) -> TrainingSplit | None:
    """Train on FILE, whose rows have `text`, `grade` or `item`, and optionally `facts`.

    With no FILE, rebuild the starter.
    """
    table, built_in = RuleTable(rules or DEFAULT_RULES), list_events()
    events = [*built_in, *sorted(table.events.difference(built_in))]
    unlabelled = UnlabelledRows("incidents")
    reports = read_reports(file, table, events, file_options, unlabelled.collect_row) if file else []
    user_examples = [convert_to_example(report, table, events) for report in reports]
    if unseen_events := [
        event for event in events[len(built_in) :] if all(each.events != (event,) for each in user_examples)
    ]:
        raise click.UsageError(
            f"The rule table names the new event `{unseen_events[0]}`, and no row of FILE shows it."
        )
    if check:
        print_check_result(file, len(user_examples), unlabelled)
        return None
    print_unlabelled_use(unlabelled)
    words = read_lexicon(lexicon) if lexicon else {}
    # These import torch.
    from model_export.incidents.reader.fine_tuning import fine_tune_reader
    from model_export.incidents.reader.student import load_student
    from model_export.incidents.training import distil_reader, load_training_examples, train_model

    written, model_directory = load_training_examples(), output_directory / "incidents"
    if rebuild_reader:
        config = replace(_READER_CONFIGS[rebuild_reader], encoder=encoder, seed=seed)
        reader = distil_reader(written, config, work_directory)
    else:
        reader = load_student()
    if labelled := [report for report in reports if report.mentions is not None]:
        fine_tune_reader(reader, labelled, written, reader_steps, seed, work_directory)
    # A directory without a reader of its own benefits from each new starter's.
    has_reader = bool(rebuild_reader or labelled or not file)
    train_model(
        user_examples,
        written,
        reader if has_reader else None,
        model_directory,
        lexicon=words,
        steps=steps,
        seed=seed,
    )
    return TrainingSplit(read_validation_reports(), [report.text for report in reports])


@create_evaluate_command
@rules_option
@lexicon_option
@click.option(
    "--report", type=DIRECTORY, default="runs/incidents-report", show_default=True, help="Output directory."
)
def evaluate(
    file: Path,
    file_options: FileOptions,
    models: Path | None,
    rules: Path | None,
    lexicon: Path | None,
    report: Path,
) -> None:
    """Grade each report in FILE as the worker would, and write per-class metrics and a confusion matrix."""
    model_directory = find_model("incidents", models)
    task = create_task(IncidentTask, model_directory, rules=rules, lexicon=lexicon)
    with skip_unlabelled_rows("incidents") as divert_row:
        reports = read_reports(
            file,
            RuleTable(rules or DEFAULT_RULES),
            model_directory.config["events"],
            file_options,
            divert_row,
        )
    click.echo(evaluate_reports(task, reports, report))
    click.echo(f"The report is in {report}.")
