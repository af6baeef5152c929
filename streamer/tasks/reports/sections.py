"""Assigns the sentences of an investigation report to its sections."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamer.schema.review_reasons import ReviewCode, ReviewReason

SECTION_NAMES = ("概况", "原因", "责任", "整改措施")
TOLL = "toll"
LABELS = (*SECTION_NAMES, TOLL)  # the columns of the selector's `sections` output
_OPTIONAL_LABELS = ("责任",)  # many safety investigations assign none
_MIN_PROBABILITY = 0.5
_MIN_SECTION_COUNT = 2  # a text with fewer is not treated as an investigation report
_KEY_PROBABILITY_SHARE = 0.9


@dataclass(frozen=True)
class SectionAssignment:
    probabilities: dict[str, dict[int, float]]  # by label, then by sentence index, in the order of the text
    confidence: float  # in the presence or absence of the least certain label

    def is_investigation(self) -> bool:
        return sum(bool(self.probabilities[name]) for name in SECTION_NAMES) >= _MIN_SECTION_COUNT

    def find_key_sentence(self, label: str) -> int | None:
        """Returns the first sentence that is about as probable as the best, since details follow it."""
        probabilities = self.probabilities[label]
        threshold = _KEY_PROBABILITY_SHARE * max(probabilities.values(), default=0)
        return next((index for index, probability in probabilities.items() if probability >= threshold), None)

    def list_key_sentences(self) -> list[int]:
        return sorted({index for index in map(self.find_key_sentence, LABELS) if index is not None})

    def check_completeness(self) -> list[ReviewReason]:
        missing = [
            label for label in LABELS if not self.probabilities[label] and label not in _OPTIONAL_LABELS
        ]
        detail = f"no sentence was found for {', '.join(missing)}"
        return [ReviewReason(ReviewCode.MISSING_SECTION, detail)] if missing else []


def assign_sections(sentence_probabilities: Sequence[Sequence[float]]) -> SectionAssignment:
    """`sentence_probabilities` has a row for each sentence, and a column for each of LABELS."""
    columns = np.array(sentence_probabilities).T
    probabilities = {
        label: {int(index): float(column[index]) for index in np.flatnonzero(column >= _MIN_PROBABILITY)}
        for label, column in zip(LABELS, columns, strict=True)
    }
    maxima = columns.max(1)
    return SectionAssignment(probabilities, round(float(np.maximum(maxima, 1 - maxima).min()), 4))
