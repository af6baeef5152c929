"""Checks the facts against the words of harm that are in scope."""

import re
from math import inf

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.casualties import CASUALTY_ROLES
from streamer.tasks.incidents.facts.findings import FactUncertainty, ReportFindings
from streamer.tasks.incidents.reading.lexer import HARM_WORDS, get_harm_role
from streamer.tasks.incidents.reading.mentions import Certainty, TaggedReport
from streamer.tasks.incidents.reading.roles import DAMAGE_ROLES, Role
from streamer.tasks.incidents.reading.trains import PASSENGER

_DELAY, _PERSON = re.compile("晚点|耽误|延误"), re.compile("[人民男女孩童]|[职民务路道]工")
# A degree of damage is an assessor's finding, so it is certain only if the report uses its legal term.
_DAMAGE_TERMS = {
    "coaches_scrapped": ("报废",),
    "coaches_heavily_damaged": ("大破",),
    "locomotives_heavily_damaged": ("大破", "报废"),
    "locomotives_moderately_damaged": ("中破",),
    "unit_cars_moderately_damaged": ("中破", "大破", "报废"),
}
_CASUALTY_OUTCOMES = (*CASUALTY_ROLES, Role.NO_CASUALTIES)
# For each kind of word: the roles that account for it, and the review code and measure if none does.
_ACCOUNTS = {
    Role.DEATHS: (
        (Role.DEATHS, Role.CASUALTIES, Role.NO_CASUALTIES),
        ReviewCode.CASUALTIES_UNKNOWN,
        "deaths",
    ),
    Role.SERIOUS_INJURIES: (
        (Role.SERIOUS_INJURIES, Role.NO_CASUALTIES),
        ReviewCode.CASUALTIES_UNKNOWN,
        "serious_injuries",
    ),
    Role.INJURIES: (_CASUALTY_OUTCOMES, ReviewCode.SEVERITY_UNKNOWN, "serious_injuries"),
    Role.CASUALTIES: (_CASUALTY_OUTCOMES, ReviewCode.CASUALTIES_UNKNOWN, "deaths"),
    Role.MISSING: (_CASUALTY_OUTCOMES, ReviewCode.CASUALTIES_UNKNOWN, "deaths"),
    Role.LOSS_YUAN: ((Role.LOSS_YUAN,), ReviewCode.LOSS_UNKNOWN, "loss_yuan"),
    Role.INTERRUPTION_MINUTES: (
        (Role.INTERRUPTION_MINUTES, Role.REOPENED),
        ReviewCode.DURATION_UNKNOWN,
        "interruption_minutes",
    ),
    Role.COACHES_DETACHED: ((Role.COACHES_DETACHED,), ReviewCode.DAMAGE_UNKNOWN, "coaches_detached"),
    Role.COACHES_HEAVILY_DAMAGED: (DAMAGE_ROLES, ReviewCode.DAMAGE_UNKNOWN, "coaches_heavily_damaged"),
}


def check_harm_words(report: TaggedReport, findings: ReportFindings) -> None:
    """The tagger can dismiss a word only by putting it out of scope."""
    first_words: dict[Role, re.Match[str]] = {}
    for word in HARM_WORDS.finditer(report.text):
        if report.scope.get_certainty(word.end() - 1) >= Certainty.LIKELY:
            first_words.setdefault(get_harm_role(word), word)
    text = report.scope.likely_text
    findings.mentions_delay, findings.mentions_person = bool(_DELAY.search(text)), bool(_PERSON.search(text))
    for measure, terms in _DAMAGE_TERMS.items():
        if findings.get_measure(measure) and not any(term in text for term in terms):
            findings.add_lower_alternative(ReviewReason(ReviewCode.DAMAGE_UNKNOWN), **{measure: 0})
    for role, word in first_words.items():
        if role is Role.DERAILED:
            findings.mentions_derailment = True
            continue
        if role is Role.COACHES_DETACHED and findings.values.get("train") != PASSENGER:
            continue
        accounting_roles, code, measure = _ACCOUNTS[role]
        if not any(map(report.has_role, accounting_roles)):
            span = list(report.report.get_original_span(*word.span()))
            reason = ReviewReason(code, f"no figure was found for the word at {span}")
            findings.uncertainties.append(FactUncertainty(reason, {measure: inf}, is_open_ended=True))
