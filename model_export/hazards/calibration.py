"""Sets, from the dev rows, the probabilities below which a finding is novel or goes to review."""

from collections.abc import Sequence
from statistics import fmean

from model_export.hazards.evaluation import classify_texts
from streamer.tasks.hazards.labels import LabelledFinding
from streamer.tasks.hazards.task import HazardTask

UNCALIBRATED = {"novel_below": 0.0, "review_below": 0.95}
REVIEW_THRESHOLDS = (0.7, 0.8, 0.9)
TARGET_ACCURACY = 0.95  # of records with status ok
MAX_FALSE_NOVEL_RATE = 0.02  # the share of known-class findings that may fall below `novel_below`
MIN_SAMPLE_SIZE = 30  # the minimum sample size for estimating a threshold


def calibrate_thresholds(task: HazardTask, rows: Sequence[LabelledFinding]) -> dict[str, float]:
    """`task` must use the UNCALIBRATED thresholds, which are kept unless `rows` support others."""
    evaluated = [
        (result.confidence, result.fields["label"], row.label)
        for row, result in zip(rows, classify_texts(task, [row.text for row in rows]), strict=True)
        if not result.fields["novel"]
    ]
    thresholds = dict(UNCALIBRATED)
    known_confidences = sorted(confidence for confidence, _, true in evaluated if true in task.labels)
    if len(known_confidences) >= MIN_SAMPLE_SIZE:
        thresholds["novel_below"] = min(
            0.5, known_confidences[int(MAX_FALSE_NOVEL_RATE * len(known_confidences))]
        )
    for threshold in REVIEW_THRESHOLDS:
        correct = [
            prediction == true for confidence, prediction, true in evaluated if confidence >= threshold
        ]
        if len(correct) >= MIN_SAMPLE_SIZE and fmean(correct) >= TARGET_ACCURACY:
            thresholds["review_below"] = threshold
            break
    return thresholds
