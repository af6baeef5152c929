"""Converts a corrected incident record into training rows."""

from collections.abc import Mapping
from typing import Any

from streamer.tasks.incidents.labels import parse_report
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.incidents.schema import GRADES
from streamer.tasks.incidents.spec import IncidentSettings
from streamer.tasks.incidents.task import IncidentTask
from streamer.tasks.labels import validate_training_rows


def convert_correction(correction: Mapping[str, Any], task: IncidentTask) -> list[dict[str, Any]]:
    """Raises InvalidInputError("not_trainable") for a row that `railstream train` would refuse."""
    rows = [{key: correction.get(key) for key in ("text", "grade", "item")}]
    if correction.get("facts") is not None:
        rows[0]["facts"] = correction["facts"]
    validate_training_rows(rows, lambda row: parse_report(row, task.rule_table, events=()))
    return rows


def list_choices(settings: IncidentSettings) -> dict[str, Any]:
    items = {
        rule.item: {"item": rule.item, "grade": rule.grade, "text": rule.text}
        for rule in RuleTable(settings.rules or DEFAULT_RULES).rules
        if rule.item
    }
    return {"grades": GRADES, "items": list(items.values())}
