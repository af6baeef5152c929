import json
import shutil
import subprocess
import sys

import onnx
import pytest

from model_export.export.manifest import write_manifest
from streamer.api import PipelineSettings, ReportSummariser, SetupError
from streamer.pipeline.settings import Settings

CAUSE = "调查认为事故源于轴承过热。"
REPORT = f"照片见附件。现场秩序正常。{CAUSE}当天天气晴好。材料另行归档。"


@pytest.fixture(scope="module")
def summarize_text(summarisers):
    with ReportSummariser(PipelineSettings(models=summarisers)) as summarizer:
        yield lambda text: summarizer.summarise([text])[0]


def test_the_record_has_the_key_sentence_and_the_entities_with_their_offsets(summarize_text):
    record = summarize_text(REPORT)
    assert record["summary"] == CAUSE
    assert [(span["start"], span["end"], span["text"]) for span in record["sentences"]] == [(13, 26, CAUSE)]
    assert [span["text"] for span in record["sections"]["原因"]] == [CAUSE]
    assert record["entities"] == [
        {"start": 21, "end": 23, "text": "轴承", "type": "part"},
        {"start": 23, "end": 25, "text": "过热", "type": "fault"},
    ]


def test_traditional_characters_and_spaces_change_only_the_quotations(summarize_text):
    text = "𠮷  " + REPORT.replace("轴承过热", "軸 承過熱")
    entities = summarize_text(text)["entities"]
    assert [text[span["start"] : span["end"]] for span in entities] == ["軸 承", "過熱"]


def test_no_entity_crosses_the_end_of_a_heading(summarize_text):
    entities = summarize_text(REPORT.replace("轴承", "轴\n承").replace("调查", "\n调查"))["entities"]
    assert entities and not any("\n" in span["text"] for span in entities)


def test_a_report_of_100_000_characters_is_not_truncated(summarize_text):
    text = "照片见附件。现场秩序正常。当天天气晴好。" * 5000 + REPORT
    record = summarize_text(text)
    assert CAUSE in record["summary"]
    assert record["entities"][-1]["end"] == text.rindex("过热") + 2


@pytest.mark.parametrize("text", ["照片见附件。", "好"])
def test_a_report_with_no_entities_still_has_a_summary(summarize_text, text):
    assert summarize_text(text)["summary"] == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [("。。。", "missing_text"), ("轨" * 250_001, "text_too_long"), ("好。" * 25_001, "text_too_long")],
    ids="abc",
)
def test_invalid_text_is_rejected(summarize_text, text, cause):
    assert summarize_text(text)["cause"] == cause


def test_english_goes_to_review(summarize_text):
    assert summarize_text("The bearing overheated. The train stopped.")["review"][0].startswith("not_chinese")


def test_a_model_without_sections_still_loads(summarisers, summarize_text, tmp_path):
    """The selector of release 0.1.0 has one output, and its manifest has no keys for the sections."""
    directory = shutil.copytree(summarisers / "reports", tmp_path / "reports")
    selector = onnx.load(directory / "selector.onnx")
    selector.graph.output.pop()
    onnx.save(selector, directory / "selector.onnx")
    manifest = json.loads((directory / "manifest.json").read_text())
    config = {
        name: manifest["config"][name]
        for name in ("types", "transitions", "summary_characters", "review_below")
    }
    write_manifest(directory, "reports", list(manifest["files"]), config)
    with ReportSummariser(PipelineSettings(models=tmp_path)) as summarizer:
        (record,) = summarizer.summarise([REPORT])
    assert record["summary"] == CAUSE
    assert summarize_text(REPORT).keys() - record.keys() == {"sections", "toll"}


@pytest.mark.parametrize("task", ["reports", "literature"])
def test_a_missing_model_names_the_command_that_trains_it(run_command, task):
    assert f"railstream train {task} FILE" in run_command("run", task, __file__, status=2)
    with pytest.raises(SetupError, match="railstream train reports"):
        ReportSummariser()


def test_a_worker_runs_the_summarizers_once_they_have_models(summarisers):
    assert Settings().get_task_names() == ["commands", "incidents", "hazards"]
    assert Settings(models=summarisers).get_task_names()[3:] == ["reports", "literature"]


@pytest.mark.parametrize("task", ["reports", "literature"])
def test_run_reads_the_training_file_writes_a_table_and_imports_no_torch(
    summarisers, summary_files, task, tmp_path
):
    command = [sys.executable, "-X", "importtime", "-m", "streamer", "run", task, summary_files[task]]
    command += ["--models", summarisers, "--output", tmp_path / "out.csv"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " onnxruntime" in imports
    assert " torch" not in imports and " transformers" not in imports
    header, first, *_ = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert ("调查认为" if task == "reports" else "检测") in first.split(",")[
        header.split(",").index("summary")
    ]
