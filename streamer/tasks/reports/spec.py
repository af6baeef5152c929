"""The definition of the `reports` task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from streamer.tasks.reports.schema import ReportRecord, Sections
from streamer.tasks.spec import SLOW_TASK_SLICE_BYTES, InputSpec, TableValues, TaskRequest, TaskSpec


def flatten_record(record: ReportRecord) -> TableValues:
    entities = dict.fromkeys(f"{entity['type']}={entity['text']}" for entity in record["entities"])
    sections: Mapping[str, Any] = record.get("sections", {})
    section_texts = {name: [each["text"] for each in sentences] for name, sentences in sections.items()}
    toll = record.get("toll")
    return TableValues({"toll": toll and toll["text"], **section_texts, "entities": list(entities)})


SPEC = TaskSpec(
    name="reports",
    output_suffix="summarized",
    schema="report.v1",
    record_type=ReportRecord,
    task_class="streamer.tasks.reports.task:ReportTask",
    warm_up_request=TaskRequest("列车在区间停车。调查认为原因是钢轨断裂。"),
    columns=["summary", "entities", "toll", *Sections.__annotations__],
    flatten_record=flatten_record,
    input=InputSpec(
        text_names="报告正文 报告内容 报告全文 调查报告 报告 全文 report body sentences".split(),
        title_pattern=".{0,60}(?:报告书?|通报)",
        subject_pattern="(?:调查)?报告|全文|report",
    ),
    corrections_module="streamer.tasks.reports.corrections",
    samples=Path(__file__).with_name("samples.jsonl"),
    has_starter_model=False,
    is_optional=True,
    slice_bytes=SLOW_TASK_SLICE_BYTES,
)
