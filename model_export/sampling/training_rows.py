"""Converts a record into a pre-filled row that `railstream train` accepts."""

from collections.abc import Hashable, Iterator, Mapping
from importlib import import_module
from typing import Any

from model_export.datasets.labelled_rows import Fields
from model_export.datasets.unlabelled_rows import LABEL_COLUMNS
from streamer.errors import InvalidInputError
from streamer.formats.readers.rows import format_source
from streamer.tasks.commands.labels import ACTION_FIELD_TYPES
from streamer.tasks.protocol import AnyTask


def build_training_row(task: AnyTask, text: str, record: Fields) -> Fields:
    """A whole command gives one of its items. A prediction that `train` would refuse is left out."""
    label_names = LABEL_COLUMNS[task.spec.name]
    row: Fields = {"text": text}
    if task.spec.input.uses_issue_date:
        row["issued_at"] = record["issued_at"]
    names, review_reasons = [*row, *label_names], record["review"]
    correction = row | {name: record[name] for name in label_names if name in record}
    if actions := record.get("actions"):
        action = max(actions, key=lambda each: each.get("status") == "review")
        correction["changed"] = [action.get("item")]
    try:
        row = import_module(str(task.spec.corrections_module)).convert_correction(correction, task)[0]
    except InvalidInputError as error:
        review_reasons = [*review_reasons, str(error)]
    return {
        "id": record["id"],
        # A hazard's department is omitted, because it would contradict a corrected label.
        **{name: row[name] for name in names if name in row},
        "confidence": record["confidence"],
        "review": review_reasons,
        "source": format_source(record["source"]),
    }


def get_class(task_name: str, row: Mapping[str, Any]) -> Hashable:
    """Returns the class of a record or a labelled row. Summaries have none."""
    if task_name == "commands":
        actions = row["actions"] if isinstance(row.get("actions"), list) else [row]
        return str(actions[0].get("kind")) if actions and isinstance(actions[0], dict) else None
    return next((str(row[name]) for name in ("label", "item", "grade") if row.get(name)), None)


def list_columns(task_name: str) -> list[str]:
    labels = list(LABEL_COLUMNS[task_name])
    if task_name == "commands":
        labels = ["issued_at", "kind", *ACTION_FIELD_TYPES, "actions"]
    return ["id", "text", *labels, "confidence", "review", "source"]


def flatten_training_row(row: Fields) -> Iterator[Fields]:
    """Yields spreadsheet rows: one for each action of a command, and otherwise one."""
    row = row | {"review": "; ".join(row["review"])}
    if row.get("label", "") is None:
        row["label"] = "null"
    # An empty list is not written, because it would override an action that the user adds to the row.
    for action in row.pop("actions", None) or [{}]:
        yield action | row
