"""Decides whether a newly trained model is worse than the one that it would replace."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import click

from model_export.comparison.rows import ComparisonRow, process_rows
from model_export.comparison.scorer import load_scorer
from model_export.comparison.scores import ModelScores
from streamer.errors import Fault, SetupError
from streamer.inference.model_directory import STARTER_MODELS, open_model
from streamer.inference.models_layout import MANIFEST
from streamer.operations.message_content import read_input_text
from streamer.pipeline.processor import Pipeline
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.registry import TASKS, instantiate_task

TRAINING_HASHES_FILE = "training_hashes.txt"
MIN_UNSEEN_ROW_COUNT = 10


@dataclass(frozen=True)
class TrainingSplit:
    """What a task's `train` function returns."""

    held_out: Sequence[Any]  # the task's labelled rows
    training_texts: Iterable[str]


class Verdict(NamedTuple):
    is_publishable: bool
    explanation: str
    scores: Mapping[str, Any] = {}


def select_training_split(rows: Sequence[Any]) -> TrainingSplit:
    """For rows with `text` and `split`. The held-out rows are the test split, or else the dev split."""
    split = "test" if any(row.split == "test" for row in rows) else "dev"
    return TrainingSplit(
        [row for row in rows if row.split == split], [row.text for row in rows if row.split == "train"]
    )


def write_training_hashes(model_directory: Path, training_texts: Iterable[str]) -> None:
    """A later comparison omits these texts, on which this model has an unfair advantage."""
    hashes = sorted(set(map(_hash_text, training_texts)))
    (model_directory / TRAINING_HASHES_FILE).write_text("\n".join(hashes), encoding="ascii")


def judge_candidate(
    task: str,
    rows: Sequence[ComparisonRow],
    candidate_settings: PipelineSettings,
    models_directory: Path,
    tolerance: float,
) -> Verdict:
    """The baseline is the task's model in `models_directory`, or the starter if that one does not load."""
    rows, caveat = _omit_seen_rows(task, rows, [models_directory, Path(candidate_settings.models or "")])
    candidate = _score_model(task, rows, candidate_settings)
    baseline = _score_published_model(task, rows, replace(candidate_settings, models=models_directory))
    if not rows:
        return Verdict(not baseline, "No rows were held out, so nothing was compared. Give --test-file.")
    baseline_name = "current" if baseline else "starter"
    if not baseline and not TASKS[task].has_starter_model:
        return Verdict(True, "There is no earlier model to compare the new one with.")
    baseline = baseline or _score_baseline(task, rows, replace(candidate_settings, models=None))
    explanation = (
        f"On {len(rows)} held-out rows, {candidate.scorer.metric} is {candidate.get_mean_score():.4f} "
        f"for the new model {candidate.model_version}, and {baseline.get_mean_score():.4f} "
        f"for the {baseline_name} model {baseline.model_version}.{caveat} "
        f"They accept {candidate.accepted_count} and {baseline.accepted_count} rows without review."
    )
    scores = {
        "row_count": len(rows),
        "baseline": baseline.build_summary(),
        "candidate": candidate.build_summary(),
    }
    score_loss = round(baseline.get_mean_score() - candidate.get_mean_score(), 9)
    return Verdict(score_loss <= tolerance, explanation, scores)


def _omit_seen_rows(
    task: str, rows: Sequence[ComparisonRow], models_directories: Sequence[Path]
) -> tuple[Sequence[ComparisonRow], str]:
    """Returns the rows that neither model was trained on, if there are enough, and a sentence about it."""
    paths = [directory / task / TRAINING_HASHES_FILE for directory in models_directories]
    seen_hashes = {each for path in paths if path.is_file() for each in path.read_text("latin-1").split()}
    unseen_rows = [row for row in rows if _hash_text(read_input_text(row.message, task)) not in seen_hashes]
    if not (seen_count := len(rows) - len(unseen_rows)):
        return rows, ""
    if len(unseen_rows) < MIN_UNSEEN_ROW_COUNT:
        return (
            rows,
            f" One of the models was trained on {seen_count} of them. Give other rows as --test-file.",
        )
    return unseen_rows, f" Another {seen_count} were omitted, because one of the models was trained on them."


def _hash_text(text: str) -> str:
    return sha256(text.strip().encode(errors="replace")).hexdigest()[:16]


def _score_published_model(
    task: str, rows: Sequence[ComparisonRow], settings: PipelineSettings
) -> ModelScores | None:
    if not (settings.models and (settings.models / task / MANIFEST).exists()):
        return None
    try:
        return _score_baseline(task, rows, settings)
    except (SetupError, Fault) as error:
        click.echo(f"The current model cannot be scored. {error}", err=True)
        return None


def _score_baseline(task: str, rows: Sequence[ComparisonRow], settings: PipelineSettings) -> ModelScores:
    try:
        return _score_model(task, rows, settings)
    except SetupError:  # a rule table can name an event that only the candidate knows
        return _score_model(task, rows, PipelineSettings(models=settings.models))


def _score_model(task: str, rows: Sequence[ComparisonRow], settings: PipelineSettings) -> ModelScores:
    # `load_task` would also validate the other entries of --out, which are irrelevant to the comparison.
    model_directory = open_model(task, (settings.models or STARTER_MODELS) / task)
    with closing(Pipeline(instantiate_task(task, model_directory, settings), settings)) as pipeline:
        pipeline.run_self_test()
        scores = ModelScores(load_scorer(task), pipeline.task.model_version)
        for row, record in zip(rows, process_rows(pipeline, rows), strict=True):
            scores.add_record(record, row.label)
    return scores
