"""Calibrates the review threshold and the exit threshold on held-out commands."""

from collections.abc import Callable, Sequence
from pathlib import Path

from model_export.commands.evaluation import EvaluatedCommand
from model_export.evaluation.runner import needs_review

CALIBRATION_FILE = Path(__file__).parent / "corpus" / "calibration.jsonl"
UNCALIBRATED = {"review_below": 0.0}
NO_EXIT = {"exit_above": 1.0}
# The bundled rows are in free wording, and their labels have disputable readings, so 1% is not attainable.
MAX_ACCEPTED_ERROR_RATE = 0.03
# Below 0.6, another reading may be almost as probable as the predicted one.
THRESHOLDS = (0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)
EXIT_THRESHOLDS = (0.9, 0.95, 0.98, 0.99, 0.995)

type Thresholds = dict[str, float]


def calibrate_thresholds(
    evaluate: Callable[[Thresholds], Sequence[EvaluatedCommand]], uncalibrated: Thresholds
) -> Thresholds:
    """The exit threshold is the lowest at which no row becomes incorrect, or accepted while incorrect."""
    thresholds = {**uncalibrated, "review_below": calibrate_review_threshold(evaluate(uncalibrated))}
    if "exit_above" not in thresholds:
        return thresholds
    decoded = evaluate(thresholds)
    for exit_threshold in (each for each in EXIT_THRESHOLDS if each >= thresholds["review_below"]):
        candidate = {**thresholds, "exit_above": exit_threshold}
        if all(
            row.exact or (not expected.exact and needs_review(row.result) >= needs_review(expected.result))
            for row, expected in zip(evaluate(candidate), decoded, strict=True)
        ):
            return candidate
    return thresholds


def calibrate_review_threshold(rows: Sequence[EvaluatedCommand]) -> float:
    """Returns the lowest threshold at which at most 3% of the accepted rows are incorrect.

    If there is none, returns the lowest with the fewest errors. `rows` must be evaluated at threshold 0.
    """
    error_counts = {}
    for threshold in THRESHOLDS:
        accepted = [
            row.exact for row in rows if not needs_review(row.result) and row.result.confidence >= threshold
        ]
        error_counts[threshold] = accepted.count(False)
        if error_counts[threshold] <= MAX_ACCEPTED_ERROR_RATE * len(accepted):
            return threshold
    return min(THRESHOLDS, key=error_counts.__getitem__)
