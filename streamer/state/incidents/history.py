"""Folds an incident's reports, in the order of their times, into its state. Arrival order has no effect."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec.structs import replace

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.state.incidents.regrading import RANKS, Regrader, classify_fact
from streamer.state.incidents.reports import Figure, Grading, Report
from streamer.state.incidents.schema import ChangeKind, IncidentSummary
from streamer.state.times import format_ms
from streamer.tasks.incidents.facts.findings import ADDITION_DETAIL
from streamer.tasks.incidents.grading import NO_EVENTS

_CASUALTY_FACTS = ("deaths", "serious_injuries", "slight_injuries", "injuries", "missing")
_DENIAL_REASON = ReviewReason(
    ReviewCode.FIGURE_UNCERTAIN, "a later report says that there were no casualties, but is no correction"
)
_LOWER_FIGURE_REASON = ReviewReason(
    ReviewCode.FIGURE_UNCERTAIN, "a later report gives a lower figure, but needs review"
)
MAX_LISTED_VALUES = 50  # of trains and of dangerous goods; each report keeps all of its own


class IncidentState(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Never modified once `apply_report` has returned it."""

    grading: Grading = Grading()
    toll: dict[str, int] = {}
    settings: dict[str, str] = {}
    events: list[str] = []
    min_grading: Grading = Grading()  # a report's grade that its facts do not explain, such as a reviewer's
    possible_grade: str = "none"
    doubts: dict[str, str] = {}  # the latest reason of each code
    is_withdrawn: bool = False
    report_count: int = 0
    unread_count: int = 0
    first_reported_at_ms: int | None = None
    last_sort_key: tuple[int, int, int] = (0, 0, 0)
    excerpt: str | None = None
    location: str | None = None
    occurred_at: str | None = None
    trains: list[str] = []
    dangerous_goods: list[str] = []
    confirmed: IncidentState | None = None  # the state without the doubtful reports, if there are any

    @property
    def grade(self) -> str:
        return self.grading.grade

    @property
    def max_grade(self) -> str:
        return max(self.grade, self.possible_grade, key=RANKS.__getitem__)


class HistoryStep(NamedTuple):
    report: Report
    state: IncidentState  # after `report`
    ignored: Literal["resend", "dismissed"] | None


def fold_reports(reports: Iterable[Report], regrader: Regrader) -> Iterator[HistoryStep]:
    ordered = sorted(reports, key=lambda report: (report.sort_key, report.record_id))
    # A decision on any copy of a resent report applies to the copy that counts. A correction has priority.
    reviewed = {
        (each.digest, each.issued_at): each
        for verdict in ("confirm", "correct")
        for each in ordered
        if each.verdict == verdict
    }
    issue_times: dict[str, set[str | None]] = {}  # by digest
    state = IncidentState()
    for report in ordered:
        if report.verdict == "dismiss":
            state = replace(
                _record_time(state, report), is_withdrawn=state.is_withdrawn or not state.report_count
            )
            yield HistoryStep(report, state, "dismissed")
        elif _is_resend(report, issue_times.get(report.digest), state):
            state = _record_time(state, report)
            yield HistoryStep(report, state, "resend")
        else:
            issue_times.setdefault(report.digest, set()).add(report.issued_at)
            counted = reviewed.get((report.digest, report.issued_at), report)
            state = apply_report(state, replace(counted, sort_key=report.sort_key), regrader)
            yield HistoryStep(report, state, None)


def _is_resend(report: Report, issue_times: set[str | None] | None, state: IncidentState) -> bool:
    """At another time of issue, 又有1人死亡 is news. A repeated first report must not undo later ones."""
    if issue_times is None:
        return False
    is_update = report.is_follow_up or report.is_retraction or report.is_correction or state.is_withdrawn
    has_addition = any(figure.is_addition for figure in report.figures.values())
    return report.issued_at in issue_times or report.issued_at is None or not (is_update or has_addition)


def _record_time(state: IncidentState, report: Report) -> IncidentState:
    first_ms = state.first_reported_at_ms
    return replace(
        state,
        first_reported_at_ms=report.sort_key[0] if first_ms is None else first_ms,
        last_sort_key=report.sort_key,
        excerpt=state.excerpt or report.excerpt,
    )


def apply_report(previous: IncidentState, report: Report, regrader: Regrader) -> IncidentState:
    """A doubtful report can raise the toll and the grade. It cannot lower them or withdraw the incident."""
    state = _merge_report(previous, report, regrader)
    if report.is_doubtful:
        state.confirmed = previous.confirmed or previous
        if RANKS[state.grade] < RANKS[previous.grade]:  # through another line, train class or event
            state.grading = state.min_grading = previous.grading
    elif previous.confirmed:
        # The line, train class or event of a doubtful report also affects how later reports are graded.
        state.confirmed = confirmed = _merge_report(previous.confirmed, report, regrader)
        if not confirmed.is_withdrawn:
            state.toll = _classify_toll([*state.toll.items(), *confirmed.toll.items()], state)
            _drop_outdated_denial(state)
            state.grading = max(state.grading, confirmed.grading, key=lambda each: RANKS[each.grade])
    return state


def _merge_report(previous: IncidentState, report: Report, regrader: Regrader) -> IncidentState:
    state = _record_time(previous, report)
    state.report_count += 1
    state.unread_count += report.is_unread
    if report.is_retraction:
        if not report.is_doubtful:
            state.is_withdrawn, state.grading, state.min_grading = True, Grading(), Grading()
            state.doubts, state.possible_grade = {}, "none"
        _add_doubts(state, report)
        return state
    if state.is_withdrawn:
        if report.grading.grade == "none" and previous.report_count:
            _add_doubts(state, report)
            return state
        state.is_withdrawn = False
        if not report.is_follow_up:
            state.toll, state.settings, state.events = {}, {}, []

    own_rank, stated_rank = RANKS[regrader.grade_report(report).grade], RANKS[report.grading.grade]
    is_overruled = report.verdict is not None and stated_rank < own_rank
    if is_overruled:
        report = _drop_contradicted_facts(report, regrader)
    is_sure_description = report.describes_event() and not report.review
    states_toll = any(
        name in ("deaths", "casualties") and not figure.is_addition for name, figure in report.figures.items()
    )
    if not report.review and (is_sure_description or states_toll):
        state.doubts, state.possible_grade = {}, "none"
    _add_doubts(state, report)
    _update_details(state, report)
    _update_events(state, report, is_sure_description)
    if _update_toll(state, report) or is_sure_description:
        state.min_grading = Grading()
    if stated_rank != own_rank and stated_rank >= RANKS[state.min_grading.grade]:
        state.min_grading = report.grading

    grading = regrader.grade_toll(state.toll, state.settings, state.events)
    candidates = [grading, state.min_grading]
    if report.verdict and report.grading.item and stated_rank == RANKS[grading.grade]:
        candidates.insert(0, report.grading)  # the reviewer chose among the items of one grade
    state.grading = max(candidates, key=lambda each: RANKS[each.grade])
    return state


def _drop_contradicted_facts(report: Report, regrader: Regrader) -> Report:
    """A reviewer lowered the grade but not the facts. Keeps the figures that fit the reviewer's grade."""
    kept = replace(report, event=None, figures={})
    for name, figure in report.figures.items():
        candidate = replace(kept, figures={**kept.figures, name: figure})
        if RANKS[regrader.grade_report(candidate).grade] <= RANKS[report.grading.grade]:
            kept = candidate
    return kept


def _add_doubts(state: IncidentState, report: Report) -> None:
    has_earlier_report = state.report_count > 1
    reasons = [each for each in report.review if not (has_earlier_report and ADDITION_DETAIL in each)]
    if reasons:
        state.doubts = state.doubts | {reason.partition(":")[0]: reason for reason in reasons}
        if report.max_grade != report.grading.grade:
            state.possible_grade = max(state.possible_grade, report.max_grade, key=RANKS.__getitem__)


def _update_details(state: IncidentState, report: Report) -> None:
    """A follow-up can name a rescue train or a diversion, so it only fills in what is missing."""
    if report.describes_event() or report.is_correction or report.verdict == "correct":
        state.settings = state.settings | report.settings
        state.location = report.location or state.location
        state.occurred_at = report.occurred_at or state.occurred_at
    else:
        state.settings = report.settings | state.settings
        state.location = state.location or report.location
        state.occurred_at = state.occurred_at or report.occurred_at
    state.trains = list(dict.fromkeys([*state.trains, *report.trains]))[:MAX_LISTED_VALUES]
    goods = dict.fromkeys([*state.dangerous_goods, *report.dangerous_goods])
    state.dangerous_goods = list(goods)[:MAX_LISTED_VALUES]


def _update_events(state: IncidentState, report: Report, is_sure_description: bool) -> None:
    if report.event is None:
        return
    real_events = [event for event in state.events if event not in NO_EVENTS]
    if is_sure_description:
        state.events = [report.event]
    elif report.describes_event() or (report.event not in NO_EVENTS and not real_events):
        state.events = list(dict.fromkeys([*real_events, report.event]))
    elif not state.events and report.grading.grade != "none":
        state.events = [report.event]


def _classify_toll(figures: Iterable[tuple[str, int]], state: IncidentState) -> dict[str, int]:
    """Names `figures` by the train class of `state`, and keeps the highest value of each name."""
    toll: dict[str, int] = {}
    for name, value in figures:
        classified_name = classify_fact(name, state.settings.get("train"))
        toll[classified_name] = max(value, toll.get(classified_name, value))
    return toll


def _update_toll(state: IncidentState, report: Report) -> bool:
    """Returns whether a figure was lowered."""
    train_class = state.settings.get("train")
    before = _classify_toll(state.toll.items(), state)
    figures = {classify_fact(name, train_class): figure for name, figure in report.figures.items()}
    if figures.get("casualties") == Figure(0) and any(map(before.get, _CASUALTY_FACTS)):
        if report.is_correction or report.verdict:
            figures = {name: Figure(0) for name in _CASUALTY_FACTS if name in before} | figures
        else:  # it may be about the rescue, or mean that there were no more
            del figures["casualties"]
            state.doubts = state.doubts | {_DENIAL_REASON.code.code: str(_DENIAL_REASON)}
    state.toll = before | {
        name: figure.value + (before.get(name, 0) if figure.is_addition else 0)
        for name, figure in figures.items()
    }
    is_lowered = any(state.toll[name] < value for name, value in before.items())
    if is_lowered and report.is_doubtful:
        state.toll = _classify_toll([*state.toll.items(), *before.items()], state)
        state.doubts = {_LOWER_FIGURE_REASON.code.code: str(_LOWER_FIGURE_REASON)} | state.doubts
    if "casualties" not in figures or report.is_doubtful:
        _drop_outdated_denial(state)
    return is_lowered and not report.is_doubtful


def _drop_outdated_denial(state: IncidentState) -> None:
    if state.toll.get("casualties") == 0 and any(map(state.toll.get, _CASUALTY_FACTS)):
        state.toll = {name: value for name, value in state.toll.items() if name != "casualties"}


def classify_change(previous_grade: str, state: IncidentState) -> ChangeKind | None:
    if state.grade == previous_grade:
        return None
    if state.is_withdrawn:
        return "withdrawn"
    if previous_grade == "none":
        return "opened"
    return "escalated" if RANKS[state.grade] > RANKS[previous_grade] else "fell"


def summarize_state(state: IncidentState) -> IncidentSummary:
    return {
        "grade": state.grade,
        "max_grade": state.max_grade,
        "item": state.grading.item,
        "rule": state.grading.rule,
        "toll": state.toll,
        "status": "review" if state.doubts else "ok",
        "review": list(state.doubts.values()),
        "location": state.location,
        "trains": state.trains,
        "dangerous_goods": state.dangerous_goods,
        "occurred_at": state.occurred_at,
        "first_reported_at": format_ms(state.first_reported_at_ms or 0),
        "last_reported_at": format_ms(state.last_sort_key[0]),
        "report_count": state.report_count,
    }
