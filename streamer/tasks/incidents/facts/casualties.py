"""Deaths and injuries, and what the missing and the unclassified injured could add to them."""

import re
from math import inf

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.findings import ExtractedFact, ReportFindings
from streamer.tasks.incidents.facts.totals import Total, add_mentions
from streamer.tasks.incidents.reading.mentions import Certainty, TaggedReport
from streamer.tasks.incidents.reading.roles import Relation, Role
from streamer.text.numerals import COUNT, parse_numeral

CASUALTY_ROLES = (
    Role.DEATHS,
    Role.SERIOUS_INJURIES,
    Role.SLIGHT_INJURIES,
    Role.INJURIES,
    Role.MISSING,
    Role.CASUALTIES,
)
_ALL_SLIGHT = re.compile("[均都皆][为是系属]?轻微?伤")
_STRUCK = re.compile(rf"[撞轧][上到倒轧]?了?({COUNT})[名人]")
_SMALL_GROUP = re.compile(
    "(?<![0-9十百千第])([2-5两二三四五])[名人个位口]|一对|夫[妇妻]|[父母][子女]|双双|俩"
)
_DAYS_LATER = re.compile(rf"({COUNT})[天日]后|第({COUNT})[天日]")
_MAX_REGRADING_DAYS = 7
_NO_TOTAL = Total(0, 0, 0, (), 0, 0)


def read_casualties(report: TaggedReport, findings: ReportFindings) -> None:
    text = report.scope.likely_text
    totals = {
        role: add_mentions(report.get_mentions(role)) for role in CASUALTY_ROLES if report.has_role(role)
    }
    findings.states_casualties = bool(totals) or report.has_role(Role.NO_CASUALTIES)
    for role, total in totals.items():
        findings.add_total(role.name.lower(), total, ReviewCode.CASUALTIES_UNKNOWN)
    deaths, serious, slight, injured, missing, casualties = (
        totals.get(role, _NO_TOTAL) for role in CASUALTY_ROLES
    )
    if not any(total.mentions for total in totals.values()):
        for denial in report.get_mentions(Role.NO_CASUALTIES, Certainty.LIKELY)[:1]:
            findings.facts.append(ExtractedFact("casualties", 0, denial.start, denial.end, [denial]))
    if deaths.value and any(
        parse_numeral(days[1] or days[2]) > _MAX_REGRADING_DAYS for days in _DAYS_LATER.finditer(text)
    ):
        reason = ReviewReason(
            ReviewCode.FIGURE_UNCERTAIN, f"a death after {_MAX_REGRADING_DAYS} days does not count"
        )
        findings.add_lower_alternative(reason, deaths=deaths.value - 1)
    if later_deaths := sum(
        each.quantity.value
        for each in deaths.mentions
        if each.relations[1] is Relation.ADDITION and serious.mentions and each.start > serious.start
    ):
        reason = ReviewReason(
            ReviewCode.FIGURE_UNCERTAIN, "those who died later may be among the seriously injured"
        )
        findings.add_lower_alternative(reason, serious_injuries=max(0, serious.value - later_deaths))
    classified_count = deaths.value + max(injured.value, serious.value + slight.value)
    struck_count = max((parse_numeral(each[1]) for each in _STRUCK.finditer(text)), default=0)
    if any(each.match is None for each in deaths.mentions):  # the tagger inferred how many died
        groups = (parse_numeral(each[1]) if each[1] else 2 for each in _SMALL_GROUP.finditer(text))
        struck_count = max([struck_count, *groups])
    if classified_count < struck_count and not report.has_role(Role.NO_CASUALTIES):
        reason = ReviewReason(ReviewCode.CASUALTIES_UNKNOWN, "not everyone who was struck is accounted for")
        findings.add_uncertainty(reason, deaths=deaths.value + struck_count - classified_count)
    if (unclassified_count := max(0, casualties.high - classified_count)) or missing.high:
        # With a death toll, the rest of the casualties are injured.
        possible_deaths = missing.high + (
            0 if deaths.mentions and casualties.high < inf else unclassified_count
        )
        findings.add_uncertainty(
            ReviewReason(ReviewCode.CASUALTIES_UNKNOWN),
            deaths=deaths.high + possible_deaths,
            serious_injuries=serious.high + unclassified_count,
        )
    # A report that counts the seriously injured has classified the others too.
    if injured.high > slight.value and not serious.mentions and not _ALL_SLIGHT.search(text):
        findings.add_uncertainty(
            ReviewReason(ReviewCode.SEVERITY_UNKNOWN), serious_injuries=injured.high - slight.value
        )
