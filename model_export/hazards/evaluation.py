"""Scores a model on labelled findings, through the same task code that serves it."""

from collections.abc import Sequence
from statistics import fmean

from model_export.evaluation.classification import ClassificationScores, score_predictions
from model_export.evaluation.runner import needs_review, run_task_on_texts
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.task import HazardTask
from streamer.tasks.protocol import TaskResult

NOVEL = "(novel)"


def classify_texts(task: HazardTask, texts: Sequence[str]) -> list[TaskResult]:
    return run_task_on_texts(task, texts)


def list_expected_labels(rows: Sequence[LabelledFinding], labels: Sequence[str]) -> list[str]:
    """The expected prediction for a row whose label is not in `labels` is NOVEL."""
    return [row.label if row.label and row.label in labels else NOVEL for row in rows]


def evaluate_findings(
    task: HazardTask, rows: Sequence[LabelledFinding]
) -> tuple[ClassificationScores, dict[str, float]]:
    results = classify_texts(task, [row.text for row in rows])
    truth = list_expected_labels(rows, task.labels)
    predicted = [result.fields["label"] or NOVEL for result in results]
    evaluated = list(zip(truth, predicted, results, strict=True))
    indicators = {
        "accepted": [not needs_review(result) for result in results],
        "accuracy_when_accepted": [
            true == prediction for true, prediction, result in evaluated if not needs_review(result)
        ],
        "department_accuracy": [
            task.get_route(true).department == result.fields["department"]
            for true, _, result in evaluated
            if task.get_route(true).department
        ],
        "known_flagged_novel": [prediction == NOVEL for true, prediction, _ in evaluated if true != NOVEL],
        "unknown_flagged_novel": [prediction == NOVEL for true, prediction, _ in evaluated if true == NOVEL],
        "unknown_sent_to_review": [needs_review(result) for true, _, result in evaluated if true == NOVEL],
    }
    metrics = {name: fmean(values) for name, values in indicators.items() if values}
    return score_predictions(truth, predicted, [*task.labels, NOVEL]), metrics
