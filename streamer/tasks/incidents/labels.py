"""Validates a labelled incident report against the rule table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from streamer.tasks.incidents.fact_labels import LabelledMention, parse_fact_labels
from streamer.tasks.incidents.rule_table import RuleTable
from streamer.tasks.incidents.schema import GRADES
from streamer.tasks.labels import normalize_label

_CHINESE_GRADES = {
    **dict.fromkeys(("无", "非", "不构成"), "none"),
    **{"特别重大": "especially_major", "重大": "major", "较大": "relatively_major"},
    **{f"一般{letter}": f"general_{letter}" for letter in "abcd"},
}


@dataclass(frozen=True)
class LabelledReport:
    text: str
    grade: str
    item: str | None
    event: str | None
    mentions: Sequence[LabelledMention] | None = None  # None if the row has no `facts`


def parse_report(row: Mapping[str, Any], table: RuleTable, events: Sequence[str]) -> LabelledReport:
    """`row` needs a `grade`, an `item` or both, and may name one of `events`. Raises ValueError otherwise."""
    item_grades = {rule.item: rule.grade for rule in table.rules if rule.item}
    grade, item, event = (normalize_label(row.get(key)) for key in ("grade", "item", "event"))
    grade = grade and _normalize_grade(grade)
    if item is not None and item not in item_grades and (item := item.upper()) not in item_grades:
        raise ValueError(f"the rule table has no item {item!r}")
    if grade is None and item is None:
        raise ValueError("a row needs a `grade` or an `item`")
    if grade is not None and grade not in GRADES:
        raise ValueError(f"`grade` must be one of {', '.join(GRADES)}")
    if grade and item and item_grades[item] != grade:
        raise ValueError(f"the item {item} belongs to the grade {item_grades[item]}, not {grade}")
    if event is not None and event not in events:
        raise ValueError(f"`event` must be one of {', '.join(events)}")
    facts = row.get("facts")
    # A result spreadsheet's `facts` cell has `name=value` pairs with no spans, which cannot serve as labels.
    has_labels = facts.lstrip().startswith(("[", "{")) if isinstance(facts, str) else facts is not None
    mentions = parse_fact_labels(row["text"], facts) if has_labels else None
    return LabelledReport(row["text"], grade or item_grades[str(item)], item, event, mentions)


def _normalize_grade(label: str) -> str:
    """一般B类事故 and `General B` are general_b."""
    normalized = re.sub(r"[\s_-]+", "_", label.lower())
    return _CHINESE_GRADES.get(re.sub("铁路交通|事故|类|_", "", normalized), normalized)
