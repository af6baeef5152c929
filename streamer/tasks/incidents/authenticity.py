"""Checks the grade against what the report as a whole appears to be."""

import re
from collections.abc import Iterator

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.events import UNSPECIFIED
from streamer.tasks.incidents.grading import NO_EVENTS, GradingResult
from streamer.tasks.incidents.reading.mentions import (
    MAX_UNRELATED_REPORT_PROBABILITY,
    Certainty,
    TaggedReport,
)
from streamer.tasks.incidents.reading.roles import MEASURE_ROLES, ReportKind, Role
from streamer.tasks.incidents.schema import GRADES

_MIN_REPORT_PROBABILITY = 0.7
_UPDATE_LABEL = re.compile("[续终补]报|更正|补充|后续|进展|完毕")
_OUTCOME_ROLES = (*MEASURE_ROLES, Role.NO_CASUALTIES, Role.REOPENED, Role.DEPARTED, Role.REPAIRED)
_STATED_GRADE = re.compile(
    r"(?:(?P<especially_major>特别重大|特大)|(?P<major>重大)|(?P<relatively_major>较大)"
    r"|(?:一般)?(?:(?P<general_a>A)|(?P<general_b>B)|(?P<general_c>C)|(?P<general_d>D))[0-9.]{0,4}类)"
    r"(?:铁路|交通|行车|一般|责任){0,3}事故(?!隐患)"
)


def check_report_kind(report: TaggedReport, grading: GradingResult) -> Iterator[ReviewReason]:
    if grading.rules:
        if report.report_probability < _MIN_REPORT_PROBABILITY or report.has_excluded_window:
            yield ReviewReason(
                ReviewCode.MAYBE_REAL, "it may not be a report of an accident, and is graded as one"
            )
    elif grading.event not in NO_EVENTS or _is_sure_update(report, grading):
        return  # an event below the thresholds, or an update with nothing to grade
    elif grading.event == UNSPECIFIED and report.kind in (ReportKind.REPORT, ReportKind.FOLLOW_UP):
        yield ReviewReason(ReviewCode.EVENT_UNSURE, "the report does not say what happened")
    elif report.report_probability > MAX_UNRELATED_REPORT_PROBABILITY:
        yield ReviewReason(ReviewCode.MAYBE_REAL, "it is taken for no accident, but may report one")


def _is_sure_update(report: TaggedReport, grading: GradingResult) -> bool:
    """A vague first report reads like an update, so an update must have a label or an outcome."""
    return report.kind is ReportKind.FOLLOW_UP and (
        grading.event != UNSPECIFIED
        or any(map(report.has_role, _OUTCOME_ROLES))
        or bool(_UPDATE_LABEL.search(report.text))
    )


def find_stated_grade(report: TaggedReport) -> str:
    """The last grade that the report claims for its accident, or else `none`."""
    claims = _STATED_GRADE.finditer(report.text) if "事故" in report.text else ()
    stated = [
        claim.lastgroup
        for claim in claims
        if report.scope.get_certainty(claim.start()) >= Certainty.LIKELY
        or (report.kind is ReportKind.REPORT and report.text.endswith(("构成", "定为"), 0, claim.start()))
    ]
    return str(stated[-1]) if stated else GRADES[0]
