"""Applies the rule table to the predicted event and the facts, and tests each doubt against the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.event_probabilities import EventProbabilities
from streamer.tasks.incidents.events import (
    NOT_REAL,
    ROUTINE,
    SHUNTING_DERAILMENT,
    TRAIN_DERAILMENT,
    UNSPECIFIED,
)
from streamer.tasks.incidents.facts.findings import FactUncertainty, FactValues, ReportFindings
from streamer.tasks.incidents.rule_table import GradingRule, RuleTable
from streamer.tasks.incidents.schema import GRADES

NO_EVENTS = (NOT_REAL, ROUTINE, UNSPECIFIED)
# `none` raises no alert, so it needs the highest confidence.
_MIN_GRADE_CONFIDENCE, _MIN_NONE_CONFIDENCE, _MIN_ITEM_CONFIDENCE = 0.8, 0.88, 0.6
_MIN_ALTERNATIVE_PROBABILITY = 0.12
_RANKS = {grade: rank for rank, grade in enumerate(GRADES)}


@dataclass(frozen=True)
class GradingResult:
    event: str
    rules: list[tuple[GradingRule, FactValues]]  # the matching rules, highest grade first
    max_grade: str
    review_reasons: list[ReviewReason]
    confidence: float


class ReportGrader:
    """Grades one report."""

    def __init__(self, table: RuleTable, findings: ReportFindings) -> None:
        self._table, self._findings = table, findings
        self._rule_cache: dict[str, GradingRule | None] = {}  # by event, for the extracted values

    def assign_grade(
        self,
        window_events: Sequence[EventProbabilities],
        possible_events: Sequence[EventProbabilities],
        *,
        is_report: bool,
    ) -> GradingResult:
        """The window with the highest grade decides. `possible_events` is for text that may be in scope."""
        real_events = [_select_real_event(events, is_report) for events in window_events]
        event, events = max(
            zip(real_events, window_events, strict=True),
            key=lambda pair: (_get_rank(self._find_top_rule(pair[0])), pair[0] not in NO_EVENTS),
        )
        rules = list(self._match_rules(event, {}))
        rule = self._find_top_rule(event)
        review_reasons, confidence = self._check_prediction(event, rule, events)
        uncertainties = [
            *self._findings.uncertainties,
            *self._list_event_uncertainties(event),
            *_list_alternative_events(window_events, event, ReviewCode.EVENT_UNSURE),
            *_list_alternative_events(possible_events, event, ReviewCode.MAYBE_REAL),
        ]
        uncertainty_reasons, max_rank = self._test_uncertainties(event, _get_rank(rule), uncertainties)
        review_reasons = list(dict.fromkeys([*review_reasons, *uncertainty_reasons]))
        return GradingResult(event, rules, GRADES[max_rank], review_reasons, confidence)

    def _match_rules(
        self, event: str, changes: FactValues, *, only_confirmed_adjustments: bool = False
    ) -> Iterator[tuple[GradingRule, FactValues]]:
        values = self._findings.values | changes
        events = {event}
        if event == TRAIN_DERAILMENT and not _has_derailment(values):
            values[f"{values.get('train', 'freight')}_derailed"] = 1
        elif _has_derailment(values) and event not in (TRAIN_DERAILMENT, "uninspected_stock"):
            events.add(SHUNTING_DERAILMENT if self._is_shunting(event) else TRAIN_DERAILMENT)
        values = self._table.adjust_values(values, only_confirmed=only_confirmed_adjustments)
        return self._table.match_rules(frozenset(events), values)

    def _is_shunting(self, event: str) -> bool:
        """Vehicles that derail after some other event are a train's if the report has a train."""
        return event.startswith("shunting_") or not (
            event.startswith("train_") or event in NO_EVENTS or "train" in self._findings.values
        )

    def _find_top_rule(self, event: str) -> GradingRule | None:
        if event not in self._rule_cache:
            self._rule_cache[event] = next((rule for rule, _ in self._match_rules(event, {})), None)
        return self._rule_cache[event]

    def _check_prediction(
        self, event: str, rule: GradingRule | None, events: EventProbabilities
    ) -> tuple[list[ReviewReason], float]:
        """Returns review reasons and the confidence. Events that match the same rule are pooled."""
        rule_probabilities = [
            (self._find_top_rule(other), probability) for other, probability in events.items()
        ]
        is_decided_by_facts = rule is not None and not rule.events
        unlisted_probability = (1 - sum(events.values())) * is_decided_by_facts
        grade_probability = unlisted_probability + sum(
            probability for other, probability in rule_probabilities if _get_rank(other) == _get_rank(rule)
        )
        rule_probability = unlisted_probability + sum(
            probability for other, probability in rule_probabilities if other is rule
        )
        details = []
        if (
            grade_probability < (_MIN_GRADE_CONFIDENCE if rule else _MIN_NONE_CONFIDENCE)
            or rule_probability < _MIN_ITEM_CONFIDENCE
        ):
            details.append(f"the model is not sure that the event is {event}")
        if event in (ROUTINE, NOT_REAL) and rule:
            details.append("it does not read like an accident, but its figures meet a rule")
        if event == "obstacle_hit" and rule and event in rule.events and len(rule.events) > 1:
            details.append("hitting an obstacle is taken for a collision")
        if event == UNSPECIFIED and rule and rule.events and not _has_derailment(self._findings.values):
            details.append("the report does not say what happened")
        reasons = [ReviewReason(ReviewCode.EVENT_UNSURE, detail) for detail in details]
        return reasons, round(min(1.0, rule_probability), 3)

    def _list_event_uncertainties(self, event: str) -> Iterator[FactUncertainty]:
        """What the event implies, and the report leaves out."""
        values = self._findings.values
        if event == "personal_injury" and not self._findings.states_casualties:
            reason = ReviewReason(ReviewCode.SEVERITY_UNKNOWN, "it is not said what became of the person")
            yield FactUncertainty(reason, {"serious_injuries": 1})
        if (
            event == "train_strike"
            and self._findings.mentions_person
            and not self._findings.states_casualties
        ):
            yield FactUncertainty(ReviewReason(ReviewCode.CASUALTIES_UNKNOWN), {"deaths": 1})
        has_duration = any(name.endswith("_minutes") for name in values)
        if event in ("stock_failure", "fixed_failure") and self._findings.mentions_delay and not has_duration:
            reason = ReviewReason(ReviewCode.DURATION_UNKNOWN)
            yield FactUncertainty(reason, {"freight_delay_minutes": inf}, is_open_ended=True)
        if event == TRAIN_DERAILMENT and not _has_derailment(values):
            reason = ReviewReason(ReviewCode.FIGURE_UNCERTAIN, "no count of derailed vehicles was found")
            yield FactUncertainty(reason, {f"{values.get('train', 'freight')}_derailed": inf})
        if _has_derailment(values) and self._is_shunting(event) and not event.startswith("shunting_"):
            reason = ReviewReason(ReviewCode.EVENT_UNSURE, "the vehicles that derailed may be a train's")
            yield FactUncertainty(reason, event=TRAIN_DERAILMENT)
        is_derailment = event in (SHUNTING_DERAILMENT, TRAIN_DERAILMENT)
        if _has_derailment(values) and not (is_derailment or self._findings.mentions_derailment):
            reason = ReviewReason(ReviewCode.FIGURE_UNCERTAIN, "the vehicles may not have derailed")
            yield FactUncertainty(reason, {"passenger_derailed": 0, "freight_derailed": 0}, lowers=True)
        if self._findings.mentions_derailment and not (
            _has_derailment(values) or is_derailment or event == "uninspected_stock"
        ):
            reason = ReviewReason(ReviewCode.EVENT_UNSURE, "the wording also suggests a derailment")
            yield FactUncertainty(
                reason, event=SHUNTING_DERAILMENT if self._is_shunting(event) else TRAIN_DERAILMENT
            )

    def _test_uncertainties(
        self, event: str, rank: int, uncertainties: Sequence[FactUncertainty]
    ) -> tuple[list[ReviewReason], int]:
        """Returns the reasons of those that could change the grade, and the highest rank that they allow."""
        reasons, max_rank = [], rank
        worst_values: FactValues = {}
        combinable = [
            each for each in uncertainties if each.values and not (each.lowers or each.is_open_ended)
        ]
        for uncertainty in uncertainties:
            other_rank = self._get_alternative_rank(uncertainty, event, rank, {})
            if other_rank < rank if uncertainty.lowers else other_rank > rank:
                reasons.append(uncertainty.reason)
                max_rank = max(max_rank, other_rank)
        # Doubts can also raise the grade together: an unnamed line and an approximate duration.
        for uncertainty in combinable:
            worst_values = _merge_values(worst_values, uncertainty.values)
        others = [each for each in uncertainties if each.event or each.is_open_ended]
        if len(combinable) + len(others) > 1 and combinable:
            for uncertainty in (combinable[0], *others):
                combined_rank = self._get_alternative_rank(uncertainty, event, rank, worst_values)
                if combined_rank > max_rank:
                    reasons = reasons or [uncertainty.reason, *(each.reason for each in combinable)]
                    max_rank = combined_rank
        if adjustments := self._table.find_unconfirmed_adjustments(self._findings.values):
            unadjusted_rules = self._match_rules(event, {}, only_confirmed_adjustments=True)
            if (unadjusted_rank := next((_RANKS[rule.grade] for rule, _ in unadjusted_rules), 0)) != rank:
                reasons += [ReviewReason(ReviewCode.RULE_UNCONFIRMED, each.text) for each in adjustments]
                max_rank = max(max_rank, unadjusted_rank)
        return reasons, max_rank

    def _get_alternative_rank(
        self, uncertainty: FactUncertainty, event: str, rank: int, base_values: FactValues
    ) -> int:
        changes = _merge_values(base_values, uncertainty.values)
        ranks = (_RANKS[rule.grade] for rule, _ in self._match_rules(uncertainty.event or event, changes))
        if uncertainty.is_open_ended:
            return min((each for each in ranks if each > rank), default=rank)
        return next(ranks, 0)


def _select_real_event(events: EventProbabilities, is_report: bool) -> str:
    """The tagger decides what is real, so in a report `not_real` yields to the most probable accident."""
    top_event = next(iter(events))
    if top_event == NOT_REAL and is_report:
        return next((event for event in events if event not in (NOT_REAL, ROUTINE)), NOT_REAL)
    return top_event


def _list_alternative_events(
    window_events: Sequence[EventProbabilities], event: str, code: ReviewCode
) -> list[FactUncertainty]:
    alternatives = {
        other: None
        for events in window_events
        for other, probability in events.items()
        if other != event and probability >= _MIN_ALTERNATIVE_PROBABILITY
    }
    return [
        FactUncertainty(ReviewReason(code, f"the event may be {other}"), event=other)
        for other in alternatives
    ]


def _merge_values(first: FactValues, second: FactValues) -> FactValues:
    return first | {
        name: value if isinstance(value, str) else max(value, float(first.get(name, 0)))
        for name, value in second.items()
    }


def _has_derailment(values: FactValues) -> bool:
    return bool(values.get("passenger_derailed") or values.get("freight_derailed"))


def _get_rank(rule: GradingRule | None) -> int:
    return _RANKS[rule.grade] if rule else 0
