"""Reads all the facts of a tagged report."""

from collections.abc import Mapping

from streamer.schema.review_reasons import ReviewCode
from streamer.tasks.incidents.facts.casualties import read_casualties
from streamer.tasks.incidents.facts.derailment import read_derailment
from streamer.tasks.incidents.facts.durations import read_durations
from streamer.tasks.incidents.facts.findings import ReportFindings
from streamer.tasks.incidents.facts.involved_trains import InvolvedTrains
from streamer.tasks.incidents.facts.setting import SettingReader
from streamer.tasks.incidents.facts.totals import add_mentions
from streamer.tasks.incidents.facts.unaccounted import check_harm_words
from streamer.tasks.incidents.reading.mentions import TaggedReport
from streamer.tasks.incidents.reading.roles import DAMAGE_ROLES, Role
from streamer.tasks.incidents.reading.timeline import Moment

_PLAIN_MEASURES = {Role.LOSS_YUAN: ReviewCode.LOSS_UNKNOWN} | dict.fromkeys(
    DAMAGE_ROLES, ReviewCode.DAMAGE_UNKNOWN
)


def read_facts(
    report: TaggedReport,
    timeline: Mapping[int, Moment],
    trains: InvolvedTrains,
    setting_reader: SettingReader,
) -> ReportFindings:
    findings = ReportFindings()
    read_casualties(report, findings)
    read_derailment(report, trains, findings)
    read_durations(report, timeline, trains, findings)
    for role, unknown_code in _PLAIN_MEASURES.items():
        if report.has_role(role):
            findings.add_total(role.name.lower(), add_mentions(report.get_mentions(role)), unknown_code)
    setting_reader.read(report, trains, findings)
    check_harm_words(report, findings)
    return findings
