"""Calibrates the review threshold of either summariser."""

from collections.abc import Sequence

import numpy as np

from model_export.datasets.splits import TextRow
from model_export.evaluation.runner import run_task_on_texts
from streamer.tasks.protocol import AnyTask

REVIEWED_SHARE = 0.1
CALIBRATION_ROWS = 200


def calibrate_review_threshold(task: AnyTask, rows: Sequence[TextRow]) -> float:
    """Returns the REVIEWED_SHARE quantile of dev confidence, as a summary has no binary correctness."""
    texts = [row.text for row in rows if row.split == "dev"][:CALIBRATION_ROWS]
    confidences = [result.confidence for result in run_task_on_texts(task, texts)]
    return round(float(np.quantile(confidences, REVIEWED_SHARE)), 3)
