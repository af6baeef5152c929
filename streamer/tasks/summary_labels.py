"""Validates a text with its reference summary, for both summarisers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from streamer.tasks.labels import parse_split, validate_training_rows

SUMMARY_COLUMN_NAMES = {
    "reports": ("摘要", "概要", "报告摘要", "abstract"),
    "literature": ("title", "标题", "题目", "题名", "篇名"),
}


@dataclass(frozen=True)
class SummaryPair:
    text: str
    summary: str
    split: str = "train"


def parse_summary_pair(row: Mapping[str, Any], task_name: str, max_characters: int) -> SummaryPair:
    """Raises ValueError, naming the field, if `row` is invalid."""
    summary = row.get("summary")
    if not isinstance(summary, str) or not any(map(str.isalnum, summary)):
        raise ValueError(f"a row needs a `summary` (or `{'`, `'.join(SUMMARY_COLUMN_NAMES[task_name])}`)")
    if len(row["text"]) > max_characters or not any(map(str.isalnum, row["text"])):
        raise ValueError(f"`text` must have words, and at most {max_characters:,} characters")
    return SummaryPair(row["text"], summary.strip(), parse_split(row))


def convert_summary_correction(
    correction: Mapping[str, Any], task_name: str, max_characters: int
) -> list[dict[str, Any]]:
    rows = [{"text": correction.get("text"), "summary": correction.get("summary")}]
    validate_training_rows(rows, lambda row: parse_summary_pair(row, task_name, max_characters))
    return rows
