"""Accumulates one model's scores over the rows of a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from model_export.comparison.scorer import Scorer


@dataclass
class ModelScores:
    scorer: Scorer[Any]
    model_version: str
    row_count: int = 0
    accepted_count: int = 0
    labelled_count: int = 0
    score_sum: float = 0.0

    def add_record(self, record: Mapping[str, Any], label: Any) -> float:
        """Returns the record's score, which is 0 if `label` is None."""
        self.row_count += 1
        self.accepted_count += record["status"] == "ok"
        if label is None:
            return 0.0
        score = 0.0 if record["status"] == "error" else self.scorer.score_record(label, record)
        self.labelled_count += 1
        self.score_sum += score
        return score

    def get_mean_score(self) -> float:
        return self.score_sum / self.labelled_count

    def build_summary(self) -> dict[str, Any]:
        summary = {"model": self.model_version, "accepted": round(self.accepted_count / self.row_count, 4)}
        if self.labelled_count:
            summary[self.scorer.metric] = round(self.get_mean_score(), 4)
        return summary
