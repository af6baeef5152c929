"""Scores an incident's record by its grade, and by its item if the label has one."""

from collections.abc import Callable, Mapping
from typing import Any

from model_export.comparison.scorer import Scorer
from model_export.datasets.labelled_rows import Fields
from model_export.incidents.corpus.written_reports import VALIDATION_WRITERS, read_written_reports
from streamer.pipeline.settings import PipelineSettings
from streamer.tasks.incidents.labels import LabelledReport, parse_report
from streamer.tasks.incidents.rule_table import DEFAULT_RULES, RuleTable
from streamer.tasks.incidents.spec import SPEC


def read_validation_reports() -> list[LabelledReport]:
    """Returns the built-in reports that no model is trained on."""
    return [
        LabelledReport(report.text, report.grade, None, None)
        for report in read_written_reports(VALIDATION_WRITERS)
    ]


def _create_parser(settings: PipelineSettings) -> Callable[[Fields], LabelledReport]:
    table = RuleTable(getattr(settings, "rules", None) or DEFAULT_RULES)

    return lambda row: parse_report({name: row.get(name) for name in ("text", "grade", "item")}, table, ())


def _score_record(report: LabelledReport, record: Mapping[str, Any]) -> float:
    return float(record["grade"] == report.grade and report.item in (None, record["item"]))


SCORER = Scorer[LabelledReport](
    metric="accuracy",
    column_names=SPEC.input.label_names,
    create_parser=_create_parser,
    score_record=_score_record,
    get_label=lambda report: report.item or report.grade,
)
