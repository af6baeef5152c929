"""The definition of the `hazards` task."""

from dataclasses import dataclass
from pathlib import Path

from streamer.config.groups import TaskSettings
from streamer.config.validation import declare_setting
from streamer.tasks.hazards.schema import HazardRecord
from streamer.tasks.spec import TableValues, TaskRequest, TaskSpec


@dataclass(frozen=True, kw_only=True)
class HazardSettings(TaskSettings):
    problem_library: Path | None = declare_setting(None, "Replaces the hazard labels and their departments.")


def flatten_record(record: HazardRecord) -> TableValues:
    alternatives = [
        f"{alternative['label']}={alternative['probability']}" for alternative in record["alternatives"]
    ]
    return TableValues({"alternatives": alternatives})


SPEC = TaskSpec(
    name="hazards",
    output_suffix="classified",
    schema="hazard.v1",
    record_type=HazardRecord,
    task_class="streamer.tasks.hazards.task:HazardTask",
    warm_up_request=TaskRequest("检查发现钢轨扣件松动。"),
    columns=["label", "department", "role", "novel", "alternatives"],
    score_columns=["alternatives"],
    flatten_record=flatten_record,
    settings_class=HazardSettings,
    corrections_module="streamer.tasks.hazards.corrections",
    samples=Path(__file__).with_name("samples.jsonl"),
)
