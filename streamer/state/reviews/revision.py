"""Builds the reviewed record: the reviewer's fields, and the fields that follow from them."""

from collections.abc import Callable, Mapping
from typing import Any

from streamer.state.incidents.regrading import Regrader
from streamer.state.incidents.reports import Report, read_fields
from streamer.state.reviews.validation import build_field_error, list_task_fields, validate_fields
from streamer.tasks.incidents.fact_labels import FACT_ROLES
from streamer.tasks.incidents.facts.findings import SETTINGS
from streamer.tasks.protocol import AnyTask
from streamer.tasks.registry import TASKS

type Fields = dict[str, Any]


class RecordReviser:
    def __init__(self, regrader: Regrader, load_task: Callable[[str], AnyTask]) -> None:
        self._regrader, self._load_task = regrader, load_task

    def revise_record(self, task: str, current: Mapping[str, Any], fields: Mapping[str, Any]) -> Fields:
        """Lays `fields` over `current`. Raises ApiError, naming the field, if the result is invalid."""
        spec = TASKS[task]
        for name in fields.keys() - list_task_fields(spec.record_type):
            raise build_field_error(name, f"is not one of {', '.join(list_task_fields(spec.record_type))}")
        if current["schema"] != spec.schema:
            current = self._convert_notice(current)
        changed = [name for name, value in fields.items() if name not in current or current[name] != value]
        record = {**current, **fields, "status": "ok", "review": []}
        # A reviewer need not mark a value in the text.
        _apply_defaults(record, "actions", {"spans": {}})
        _apply_defaults(record, "facts", {"span": [0, 0], "text": ""})
        validate_fields(record, spec.record_type, changed)
        if task == "commands":
            record["actions"] = [{**each, "status": "ok", "review": []} for each in record["actions"]]
        elif task == "incidents":
            self._complete_incident(record, changed)
        elif task == "hazards" and "label" in changed:
            hazard_task: Any = self._load_task(task)
            route = hazard_task.get_route(record["label"])._asdict()
            record |= {name: value for name, value in route.items() if name not in changed}
            record["novel"] = record["label"] is None
        return record

    def _convert_notice(self, notice: Mapping[str, Any]) -> Fields:
        """An empty record for a report that the worker could not grade."""
        basis = {"event": None, "rule": None, "item_confirmed": None}
        return {
            **{name: value for name, value in notice.items() if name != "cause"},
            "schema": TASKS["incidents"].schema,
            "model": "",
            "grade": "none",
            "item": None,
            "facts": [],
            "basis": {**basis, "when": {}, "also": [], "table": self._regrader.table.version},
        }

    def _complete_incident(self, record: Fields, changed: list[str]) -> None:
        if "facts" in changed:
            _validate_facts(record["facts"])
        report = Report(record_id="", sort_key=(0, 0, 0), digest="")
        read_fields(report, record)
        regraded = self._regrader.grade_report(report)
        rules = {rule.item: rule for rule in self._regrader.table.rules if rule.item}
        if "item" in changed and record["item"] is not None:
            if (rule := rules.get(record["item"])) is None:
                raise build_field_error("item", "is not in the rule table")
            if "grade" in changed and record["grade"] != rule.grade:
                raise build_field_error("item", f"belongs to the grade {rule.grade}, not {record['grade']}")
            record["grade"] = rule.grade
        elif "grade" in changed:
            record["item"] = regraded.item if regraded.grade == record["grade"] else None
        elif record.get("retraction") and "retraction" in changed:
            record["grade"], record["item"] = "none", None
        elif "facts" in changed:
            record["grade"], record["item"] = regraded.grade, regraded.item
        if {"grade", "item", "facts", "retraction"}.intersection(changed):
            rule = rules.get(record["item"])
            is_regraded = (record["grade"], record["item"]) == (regraded.grade, regraded.item)
            rule_text = regraded.rule if is_regraded else rule and rule.text
            if rule_text != record["basis"]["rule"]:
                is_confirmed = rule.confirmed if rule else None
                record["basis"] = record["basis"] | {
                    "rule": rule_text,
                    "when": {},
                    "item_confirmed": is_confirmed,
                    "also": [],
                }
        record["max_grade"] = record["grade"]
        if record["grade"] != "none" and record.get("retraction"):
            record["retraction"] = False


def _apply_defaults(record: Fields, name: str, defaults: Fields) -> None:
    if isinstance(items := record.get(name), list):
        record[name] = [{**defaults, **item} if isinstance(item, dict) else item for item in items]


def _validate_facts(facts: list[Fields]) -> None:
    for index, fact in enumerate(facts):
        name, value = fact["name"], fact["value"]
        if name in SETTINGS:
            if value not in SETTINGS[name]:
                raise build_field_error(f"facts.{index}.value", f"must be one of {', '.join(SETTINGS[name])}")
        elif name not in FACT_ROLES:
            names = ", ".join([*FACT_ROLES, *SETTINGS])
            raise build_field_error(f"facts.{index}.name", f"must be one of {names}")
        elif isinstance(value, str):
            raise build_field_error(f"facts.{index}.value", "must be an integer")
