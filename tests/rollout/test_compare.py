"""`railstream compare`, and the differences that it shares with `railstream agreement`."""

import csv

import orjson
import pytest
from click.testing import CliRunner
from openpyxl import load_workbook

from model_export.comparison.cli import compare
from streamer.errors import SetupError
from streamer.tasks.registry import TASKS

FINDING = "检查发现钢轨扣件松动。"
FINDING_ROW = {"text": FINDING}
COMMAND = "2026年3月5日北京南开G101次因线路故障停运。"
SUSPENSION = {"kind": "suspend", "trains": ["G101"], "dates": ["2026-03-05"]}


def write_rows(path, *rows):
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return path


def run_compare(*arguments):
    """Returns the differences and the summary."""
    result = CliRunner().invoke(compare, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    *differences, summary = map(orjson.loads, result.stdout.splitlines())
    return differences, summary


@pytest.fixture(scope="module")
def always_novel(tmp_path_factory, write_model_variant):
    write_model_variant(models := tmp_path_factory.mktemp("models"), novel_below=2.0)
    return models


@pytest.mark.parametrize("task", ["commands", "incidents", "hazards"])
def test_another_version_with_the_same_results_has_no_differences(task, write_model_variant, tmp_path):
    version = write_model_variant(tmp_path, task, run=2)
    differences, summary = run_compare(task, TASKS[task].samples, "--candidate", tmp_path)
    assert (differences, summary["difference_count"], summary["labelled_count"]) == ([], 0, 0)
    assert summary["row_count"] == len(TASKS[task].samples.read_bytes().splitlines())
    assert summary["baseline"]["model"] != summary["candidate"]["model"] == version


def test_labelled_unlabelled_and_invalid_rows_share_a_file(always_novel, tmp_path, monkeypatch):
    monkeypatch.setenv("RAILSTREAM_MODELS", str(always_novel))  # the omitted side is still the starter
    (unlabelled,), _ = run_compare(
        "hazards", write_rows(tmp_path / "a", FINDING_ROW), "--candidate", always_novel
    )
    label = unlabelled["baseline"]["label"]
    assert unlabelled["candidate"]["label"] is None and "better" not in unlabelled

    rows = [
        {"text": FINDING, "问题类别": label},
        {"text": FINDING, "label": None},
        FINDING_ROW,
        {"text": " "},
    ]
    rows.append({"text": FINDING, "label": label})
    differences, summary = run_compare(
        "hazards", write_rows(tmp_path / "b", *rows), "--candidate", always_novel
    )
    assert [each.get("better") for each in differences] == ["baseline", "candidate", None, "baseline"]
    assert (summary["row_count"], summary["difference_count"], summary["labelled_count"]) == (5, 4, 3)
    assert (summary["baseline"]["accuracy"], summary["candidate"]["accuracy"]) == (0.6667, 0.3333)
    assert (summary["baseline"]["better_count"], summary["differences_by_field"]["label"]) == (2, 4)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_spreadsheet_has_one_row_for_each_difference(always_novel, tmp_path, suffix):
    file, output = write_rows(tmp_path / "rows", {"id": "=1+1", "text": FINDING}), tmp_path / f"out.{suffix}"
    assert run_compare("hazards", file, "--baseline", always_novel, "-o", output)[0] == []
    if suffix == "csv":
        header, row = csv.reader(output.read_text("utf-8-sig").splitlines(keepends=True))
    else:
        header, row = load_workbook(output).active.values
    cells = dict(zip(header, row, strict=True))
    assert cells["id"] == ("'=1+1" if suffix == "csv" else "=1+1")
    assert (cells["text"], cells["source"]) == (FINDING, "line 1")
    assert "novel: true" in cells["baseline"] and "department: 工务" in cells["candidate"]


def test_commands_are_scored_by_exact_match_with_one_action_a_row(write_model_variant, tmp_path):
    write_model_variant(tmp_path, "commands", review_below=2.0)
    rows = [{"id": 1, "text": COMMAND, **SUSPENSION}, {"id": 2, "text": COMMAND, **SUSPENSION}]
    rows.append({"id": 2, "text": COMMAND, **SUSPENSION, "trains": ["G103"]})
    differences, summary = run_compare(
        "commands", write_rows(tmp_path / "rows", *rows), "--candidate", tmp_path
    )
    assert (summary["row_count"], summary["baseline"]["exact"], summary["candidate"]["accepted"]) == (
        2,
        0.5,
        0,
    )
    assert [each["candidate"]["status"] for each in differences] == ["review", "review"]


def test_incidents_are_scored_by_grade_and_item_and_an_invalid_label_names_its_line(tmp_path):
    text = "调车作业时机车挤坏12号道岔。"
    rows = [{"text": text, "等级": "一般D类"}, {"text": text, "item": "D3"}, {"text": text, "item": "D1"}]
    assert run_compare("incidents", write_rows(tmp_path / "a", *rows))[1]["baseline"]["accuracy"] == 0.6667
    file = write_rows(tmp_path / "b", rows[0], {"text": text, "grade": "甲"})
    with pytest.raises(SetupError, match="line 2: `grade` must be one of"):
        run_compare("incidents", file)
    assert run_compare("incidents", file, "--ignore-labels")[1]["row_count"] == 2


@pytest.mark.parametrize("task", ["reports", "literature"])
def test_summarisers_are_scored_by_rouge(task, summarisers, summary_files, tmp_path):
    (file := tmp_path / "rows").write_bytes(b"\n".join(summary_files[task].read_bytes().splitlines()[:3]))
    _, summary = run_compare(task, file, "--baseline", summarisers, "--candidate", summarisers)
    assert (summary["labelled_count"], summary["difference_count"]) == (3, 0)
    assert 0.3 < summary["candidate"]["rouge_2"] <= 1


def test_an_empty_file_and_a_workbook_on_standard_output_are_refused(tmp_path):
    with pytest.raises(SetupError, match="has no rows"):
        run_compare("hazards", write_rows(tmp_path / "rows"))
    with pytest.raises(SetupError, match="Give --output"):
        run_compare("hazards", tmp_path / "rows", "--output-format", "xlsx")
