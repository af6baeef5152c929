"""The definition of the `commands` task."""

from datetime import date
from pathlib import Path

from streamer.tasks.commands.schema import CommandFields, CommandRecord
from streamer.tasks.spec import InputSpec, TableValues, TaskRequest, TaskSpec

ACTION_COLUMNS = (
    "kind trains dates from to stock units previous_stock direction km_from_m km_to_m speed_kmh start_time "
    "end_time revokes revokes_date revokes_issuer revokes_item reason applicant route timetable consist "
    "capacity item of condition line tracks switches train_class excepted nth_train starts start_train ends "
    "daily"
).split()


def flatten_record(record: CommandRecord) -> TableValues:
    """The columns `status` and `review` are the record's, so an action's have other names."""
    rows = []
    for action in record["actions"]:
        row: dict[str, object] = dict(action)
        row.pop("review", None)
        row["action_status"], row["action_review"] = (
            row.pop("status", None),
            "; ".join(action.get("review", ())),
        )
        rows.append(row)
    return TableValues({"remarks": [remark["text"] for remark in record.get("remarks", ())]}, rows)


def get_orders(fields: CommandFields) -> list[dict[str, object]]:
    """Omits what depends on the confidence, which rounding can move across the review threshold."""
    return [
        {key: value for key, value in action.items() if key not in ("status", "review", "spans")}
        for action in fields["actions"]
    ]


SPEC = TaskSpec(
    name="commands",
    output_suffix="parsed",
    schema="command.v1",
    record_type=CommandRecord,
    task_class="streamer.tasks.commands.task:CommandTask",
    warm_up_request=TaskRequest("2026年3月5日北京南开G101次因线路故障停运。", date(2026, 3, 1)),
    columns=[*ACTION_COLUMNS, "action_status", "action_review", "remarks", "header", "issued_at"],
    score_columns=["action_review"],
    flatten_record=flatten_record,
    input=InputSpec(
        uses_issue_date=True,
        title_pattern=r"(?!取消|撤销|根据|前发)[^\d月季年，,]{0,24}命令单?(?:[(（].{1,10}[)）])?|.*(?:申请|要求|准|命令如下)[:：]",
        number_pattern=r"(?:^|[|\d令日分:：〕])第\|*\d{1,8}\|*号(?!调度|命令|[电文道车]|[:：，,][^|])",
        subject_pattern="(?:调度)?命令|调令",
    ),
    get_orders=get_orders,
    corrections_module="streamer.tasks.commands.corrections",
    samples=Path(__file__).with_name("samples.jsonl"),
)
