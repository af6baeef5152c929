"""Grades a running toll with the worker's grader and rule table."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from streamer.state.incidents.reports import Grading, Report
from streamer.tasks.incidents.events import UNSPECIFIED
from streamer.tasks.incidents.facts.findings import FactValues, ReportFindings
from streamer.tasks.incidents.grading import ReportGrader
from streamer.tasks.incidents.reading.trains import FREIGHT
from streamer.tasks.incidents.rule_table import RuleTable
from streamer.tasks.incidents.schema import GRADES

RANKS = {grade: rank for rank, grade in enumerate(GRADES)}
_UNCLASSIFIED_FACTS = ("derailed", "delay_minutes")  # of a train whose class the report does not state


def classify_fact(name: str, train_class: str | None) -> str:
    return f"{train_class}_{name}" if train_class and name in _UNCLASSIFIED_FACTS else name


class Regrader:
    def __init__(self, table: RuleTable) -> None:
        self.table = table
        self._grade_values = lru_cache(4096)(self._apply_rules)

    def grade_toll(
        self, toll: Mapping[str, int], settings: Mapping[str, str], events: Sequence[str]
    ) -> Grading:
        values: FactValues = {}
        for name, value in toll.items():
            measure = classify_fact(name, FREIGHT)
            values[measure] = max(value, float(values.get(measure, 0)))
        return self._grade_values(frozenset({**values, **settings}.items()), tuple(events) or (UNSPECIFIED,))

    def grade_report(self, report: Report) -> Grading:
        """The grade that `report` has alone."""
        toll = {name: figure.value for name, figure in report.figures.items()}
        return self.grade_toll(toll, report.settings, [report.event] if report.event else [])

    def _apply_rules(self, values: frozenset[tuple[str, float | str]], events: tuple[str, ...]) -> Grading:
        grader = ReportGrader(self.table, ReportFindings(values=dict(values)))
        result = grader.assign_grade([{event: 1.0} for event in events], [], is_report=False)
        return next((Grading(rule.grade, rule.item, rule.text) for rule, _ in result.rules), Grading())
