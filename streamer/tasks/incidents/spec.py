"""The definition of the `incidents` task."""

from dataclasses import dataclass
from pathlib import Path

from streamer.config.groups import TaskSettings
from streamer.config.validation import declare_setting
from streamer.tasks.incidents.schema import GRADES, IncidentRecord
from streamer.tasks.spec import AlertSpec, InputSpec, TableValues, TaskRequest, TaskSpec


@dataclass(frozen=True, kw_only=True)
class IncidentSettings(TaskSettings):
    rules: Path | None = declare_setting(None, "Replaces the accident rule table.")
    lexicon: Path | None = declare_setting(None, "Extends the railway lexicon.")


def get_alert_grade(record: IncidentRecord) -> str | None:
    return None if record["grade"] == "none" else record["grade"]


def has_higher_max_grade(record: IncidentRecord) -> bool:
    return record.get("max_grade", record["grade"]) != record["grade"]


def flatten_record(record: IncidentRecord) -> TableValues:
    facts = [f"{fact['name']}={fact['value']}" for fact in record["facts"]]
    return TableValues({"rule": record["basis"]["rule"], "facts": facts})


SPEC = TaskSpec(
    name="incidents",
    output_suffix="graded",
    schema="incident.v1",
    record_type=IncidentRecord,
    task_class="streamer.tasks.incidents.task:IncidentTask",
    warm_up_request=TaskRequest("G101次列车因线路故障停车，造成1人轻伤。"),
    columns=[
        "grade",
        "item",
        "rule",
        "facts",
        "max_grade",
        "occurred_at",
        "location",
        "trains",
        "dangerous_goods",
    ],
    flatten_record=flatten_record,
    # Not an order's number, which would merge unrelated incidents under one key.
    input=InputSpec(
        key_names="事故编号 事故号 事件编号 incident_id incident_no incident_number accident_id".split(),
        appends_other_cells=True,
        label_names={
            "grade": ("事故等级", "等级", "事故级别", "事故定级"),
            "item": ("条款", "事故条款", "适用条款"),
            "event": (),
            "facts": (),
            "split": (),
        },
        title_pattern=(
            "安监报[^:：，,]{0,24}"
            "|.{0,60}(?:事故|事件|故障)[^已未并，,]{0,8}(?:报告[书单表]?|[速快]报|概况表|认定书)(?:[(（].{1,10}[)）])?"
        ),
        subject_pattern=".{0,6}(?:事故|事件|故障)",
    ),
    alerts=AlertSpec(grades=GRADES[:0:-1], get_grade=get_alert_grade, may_be_worse=has_higher_max_grade),
    settings_class=IncidentSettings,
    corrections_module="streamer.tasks.incidents.corrections",
    samples=Path(__file__).with_name("samples.jsonl"),
)
