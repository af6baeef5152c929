import json

import pytest

from model_export.reports.corpus.investigations import compose_reports, read_written_reports
from model_export.reports.section_labels import read_labelled_reports
from streamer.errors import SetupError
from streamer.tasks.reports.document import split_document
from streamer.tasks.reports.sections import LABELS, assign_sections
from streamer.tasks.reports.selection import select_sentences

EVENT, CAUSE = "照片见附件。", "调查认为事故源于轴承过热。"


def test_confidence_is_that_of_the_least_certain_label_whether_present_or_absent():
    rows = [[0.99, 0.0, 0.3, 0.0, 0.95], [0.0, 0.6, 0.0, 0.0, 0.0], [0.0, 0.9, 0.0, 0.98, 0.0]]
    assignment = assign_sections(rows)
    assert assignment.confidence == 0.7
    assert assignment.list_key_sentences() == [0, 2]
    assert assignment.check_completeness() == []  # only 责任 is absent
    assert assignment.is_investigation()
    assert not assign_sections(rows[:1]).is_investigation()
    (reason,) = assign_sections(rows[:2]).check_completeness()
    assert str(reason) == "missing_section: no sentence was found for 整改措施"


def test_key_sentences_are_selected_whatever_their_scores():
    sentences = ["列车在区间脱轨。", "当天天气晴好。", "事故造成两人死亡。", "照片见附件。"]
    assert select_sentences(sentences, [0.1, 0.9, 0.0, 0.8], 5, required=[0, 2]) == [0, 2]


def test_evaluate_counts_the_sections_that_are_found(run_command, summarisers, tmp_path):
    text = f"{EVENT}现场秩序正常。{CAUSE}当天天气晴好。材料另行归档。"
    rows = [{"text": text, "sections": {"原因": [sentence]}} for sentence in (CAUSE, EVENT)]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    metrics = json.loads(run_command("evaluate", "reports", tmp_path / "rows.jsonl", "--models", summarisers))
    assert metrics["complete"] == 1
    assert metrics["原因"] == {"reports": 2, "found": 1, "in_summary": 1, "precision": 0.5, "recall": 0.5}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"sections": {"经过": []}}, "needs `sections`"),
        ({"sections": [EVENT]}, "needs `sections`"),
        ({"sections": {"原因": [EVENT, CAUSE]}}, "sentence 2 of `原因`"),
        ({"sections": {}, "toll": 3}, "sentence 1 of `toll`"),
    ],
)
def test_invalid_section_error_names_its_line(tmp_path, fields, message):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": EVENT, **fields}))
    with pytest.raises(SetupError, match=f"line 1: .*{message}"):
        read_labelled_reports(tmp_path / "rows.jsonl")


def test_composed_reports_keep_their_labels_and_exclude_the_dev_causes():
    dev_causes = [
        each.text[:-1] for report in read_written_reports("dev") for each in report if "cause" in each.parts
    ]
    for report in compose_reports(60):
        labels = report.label_sentences(split_document(report.text))
        assert labels.any(0).tolist() == [bool(report.quotations[label]) for label in LABELS]
        assert any(cause in report.text for cause in dev_causes) == (report.split == "dev")
