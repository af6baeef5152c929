"""How uncertain a model is of a record, on one scale for every task."""

from collections.abc import Mapping
from typing import Any

MIN_REVIEW_UNCERTAINTY = 0.25  # many review reasons leave the confidence high


def compute_uncertainty(fields: Mapping[str, Any], confidence: float, needs_review: bool) -> float:
    """Returns 1 minus the margin between `confidence` and the best alternative, if `fields` has one."""
    if fields.get("novel"):  # `confidence` is then the probability that no label fits
        return 1.0
    runner_up = max((each["probability"] for each in fields.get("alternatives", ())), default=0)
    return max(1 - confidence + runner_up, MIN_REVIEW_UNCERTAINTY * needs_review)
