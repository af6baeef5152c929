"""Validates a labelled finding: `text`, `label`, and optionally `department`, `role` and `split`."""

from dataclasses import dataclass
from typing import Any

from streamer.tasks.hazards.passages import split_sentences
from streamer.tasks.hazards.problem_library import NO_ROUTE, DepartmentRoute
from streamer.tasks.hazards.task import MAX_CHARACTERS
from streamer.tasks.labels import parse_split


@dataclass(frozen=True)
class LabelledFinding:
    text: str
    label: str | None  # None: the finding fits no class
    split: str = "train"
    route: DepartmentRoute = NO_ROUTE


def is_valid_text(text: str) -> bool:
    return len(text) <= MAX_CHARACTERS and bool(split_sentences(text))


def parse_finding(row: dict[str, Any]) -> LabelledFinding:
    """Raises ValueError, naming the field, if `row` is invalid."""
    label, split = row.get("label", ""), parse_split(row)
    if label == "null":  # a spreadsheet cell has no null value
        label = None
    if label is not None and (type(label) not in (str, int) or not str(label).strip()):
        raise ValueError("a row needs a `label`: a name, or null for a finding that fits no class")
    if not is_valid_text(row["text"]):
        raise ValueError(f"`text` must have words, and at most {MAX_CHARACTERS:,} characters")
    route = DepartmentRoute(row.get("department") or None, row.get("role") or None)
    if not all(value is None or isinstance(value, str) for value in route):
        raise ValueError("`department` and `role` must be text")
    return LabelledFinding(row["text"], None if label is None else str(label).strip(), split, route)
