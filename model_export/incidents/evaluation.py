"""Scores the served task, model and rules together, on labelled reports."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import orjson

from model_export.evaluation.classification import score_predictions, write_report
from model_export.evaluation.runner import format_review_reasons, needs_review, run_task_on_texts
from streamer.tasks.incidents.labels import LabelledReport
from streamer.tasks.incidents.schema import GRADES
from streamer.tasks.protocol import AnyTask, TaskResult

_GRADE_NAMES = dict(
    zip(GRADES, ["无事故", "一般D", "一般C", "一般B", "一般A", "较大", "重大", "特别重大"], strict=True)
)


def grade_text(task: AnyTask, text: str) -> TaskResult:
    return run_task_on_texts(task, [text])[0]


def evaluate_reports(task: AnyTask, reports: Sequence[LabelledReport], output_directory: Path) -> str:
    """Writes the report by grade, one by item under items/, and misses.jsonl. Returns the first."""
    rows = [(report, grade_text(task, report.text)) for report in reports]
    undergraded = [
        result for report, result in rows if GRADES.index(result.fields["grade"]) < GRADES.index(report.grade)
    ]
    metrics: dict[str, float | str] = {
        "accepted": fmean(not needs_review(result) for _, result in rows),
        "undergraded": len(undergraded),
        "undergraded_with_status_ok": sum(not needs_review(result) for result in undergraded),
        "model": task.model_version,
    }
    if with_item := [(report.item, result.fields) for report, result in rows if report.item]:
        actual = [fields["item"] or _GRADE_NAMES[fields["grade"]] for _, fields in with_item]
        items = score_predictions([item for item, _ in with_item], actual)
        write_report(items, output_directory / "items", "Incident items")
        metrics = {"item_accuracy": items.accuracy, **metrics}
    truth = [_GRADE_NAMES[report.grade] for report, _ in rows]
    grades = score_predictions(
        truth, [_GRADE_NAMES[result.fields["grade"]] for _, result in rows], list(_GRADE_NAMES.values())
    )
    markdown = write_report(grades, output_directory, "Incident grades", metrics)
    mismatches = (
        {
            "text": report.text,
            "label": report.item or report.grade,
            **result.fields,
            "review": format_review_reasons(result),
        }
        for report, result in rows
        if result.fields["grade"] != report.grade or report.item not in (None, result.fields["item"])
    )
    (output_directory / "misses.jsonl").write_bytes(
        b"".join(orjson.dumps(mismatch) + b"\n" for mismatch in mismatches)
    )
    return markdown
