"""The definition of the `literature` task."""

from pathlib import Path

from streamer.tasks.literature.schema import LiteratureRecord
from streamer.tasks.spec import SLOW_TASK_SLICE_BYTES, InputSpec, TaskRequest, TaskSpec

SPEC = TaskSpec(
    name="literature",
    output_suffix="summarized",
    schema="literature.v1",
    record_type=LiteratureRecord,
    task_class="streamer.tasks.literature.task:LiteratureTask",
    warm_up_request=TaskRequest("本文提出一种钢轨裂纹检测方法，试验表明效果良好。"),
    columns=["summary"],
    input=InputSpec(text_names="摘要 论文摘要 中文摘要 文摘 abstract".split()),
    corrections_module="streamer.tasks.literature.corrections",
    samples=Path(__file__).with_name("samples.jsonl"),
    has_starter_model=False,
    is_optional=True,
    slice_bytes=SLOW_TASK_SLICE_BYTES,
)
