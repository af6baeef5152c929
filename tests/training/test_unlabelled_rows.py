"""Rows without a label in a training file, for every task."""

import orjson
import pytest
from click.testing import CliRunner

from model_export.cli import evaluate, train
from model_export.datasets.unlabelled_rows import UnlabelledRows
from model_export.hazards.dataset import read_findings
from streamer.errors import SetupError

TEXT = "2026年3月5日G101次停运。"
LABELS = {
    "commands": {"actions": [{"kind": "suspend", "trains": ["G101"], "dates": ["2026-03-05"]}]},
    "incidents": {"grade": "none"},
    "hazards": {"label": "线路"},
    "reports": {"summary": "列车停运。"},
    "literature": {"title": "列车停运"},
}


def write_rows(tmp_path, rows):
    (path := tmp_path / "rows.jsonl").write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return str(path)


def check_rows(tmp_path, task, rows):
    return (
        CliRunner()
        .invoke(train, [task, write_rows(tmp_path, rows), "--check"], catch_exceptions=False)
        .stdout
    )


@pytest.mark.parametrize("task", LABELS)
def test_unlabelled_rows_are_counted_however_invalid_they_are(tmp_path, task):
    rows = [
        {"text": TEXT},
        {"text": TEXT, **LABELS[task]},
        {"text": TEXT, **dict.fromkeys(LABELS[task], " ")},
        {"text": "", "split": "unknown"},
        {"text": TEXT, "issued_at": "not a date"},
    ]
    assert check_rows(tmp_path, task, rows).splitlines() == [
        f"All 1 labelled rows of {tmp_path / 'rows.jsonl'} can be trained on.",
        "4 rows have no label.",
    ]


@pytest.mark.parametrize("task", LABELS)
def test_a_file_without_any_label_is_refused_with_the_label_name(tmp_path, task):
    with pytest.raises(SetupError, match=r"no row is labelled, line 1: .*`(actions|grade|label|summary)`"):
        check_rows(tmp_path, task, [{"text": TEXT, "answer": "甲"}] * 2)


@pytest.mark.parametrize(
    ("task", "label"),
    [("hazards", {"label": None}), ("commands", {"actions": []}), ("commands", {"review": True})],
)
def test_a_label_that_means_none_is_a_label(tmp_path, task, label):
    rows = [{"text": TEXT, **LABELS[task]}, {"text": "今天天气晴朗。", **label}]
    assert check_rows(tmp_path, task, rows).startswith("All 2 rows")


@pytest.mark.parametrize("task", ["commands", "incidents", "hazards"])
def test_evaluate_scores_only_the_labelled_rows(tmp_path, task):
    path = write_rows(tmp_path, [{"text": TEXT, **LABELS[task]}, {"text": "甲"}, {"text": "乙"}])
    result = CliRunner().invoke(evaluate, [task, path, "--report", str(tmp_path)], catch_exceptions=False)
    assert (result.exit_code, result.stderr.splitlines()[0]) == (
        0,
        "2 rows have no label, and are not scored.",
    )


def test_an_invalid_label_still_stops_training(tmp_path):
    with pytest.raises(SetupError, match="line 2: `grade` must be"):
        check_rows(tmp_path, "incidents", [{"text": TEXT}, {"text": TEXT, "grade": "huge"}])


def test_a_blank_cell_is_unlabelled_and_held_out_rows_are_not_collected(tmp_path):
    lines = ["问题描述,问题类别,split", "扣件松动,线路,", "吊弦断股,,", "闸瓦折断,,TEST"]
    (path := tmp_path / "rows.csv").write_text("\n".join(lines), encoding="gb18030")
    unlabelled = UnlabelledRows("hazards")
    assert [row.text for row in read_findings(path, divert_row=unlabelled.collect_row)] == ["扣件松动"]
    assert (unlabelled.row_count, [request.text for request in unlabelled.requests]) == (2, ["吊弦断股"])
