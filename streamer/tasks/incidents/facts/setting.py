"""The classes of line, track and train. The rule table lists the lines."""

import re
from collections.abc import Sequence

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.findings import ReportFindings
from streamer.tasks.incidents.facts.involved_trains import InvolvedTrains
from streamer.tasks.incidents.reading.mentions import Certainty, TaggedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.trains import PASSENGER

# Characters that come before 线 in ordinary railway words. Any other two make a line's name.
_NOT_A_NAME = (
    "正站侧发出用管物头邻行双全本该一两沿干曲直路视导触电地网断脱转某此车接在于的单"
    "上下入越过及与和了道号备修场走无有到至向跨限制控缆占供异装卸穿外络"
)
_OTHER_CLASS = r"其[他它]线路?|非繁忙干线|支线|单线|地方铁路|专用铁路"
_OTHER_NAME = (
    rf"(?![某该在于])[\u4e00-\u9fff][^{_NOT_A_NAME}\x00-\u4dff](?:线(?![路别])|铁路(?![行交局道公部职运方]))"
)
_CONNECTING_LINE = re.compile("联络线")
_CLOSURE_CONTEXT_LENGTH = 10
_MULTIPLE_UNIT_PREFIXES = ("G", "D", "C")


class SettingReader:
    def __init__(self, busy_trunks: Sequence[str], passenger_dedicated: Sequence[str]) -> None:
        names = [rf"{re.escape(name)}(?:线|铁路|[上下]行|干线|正线)?" for name in busy_trunks]
        busy = "|".join(["繁忙干线", *names, *map(re.escape, passenger_dedicated)])
        self._line = re.compile(
            rf"(?P<busy>(?<!非)(?<!不是)(?<!不属于)(?:{busy}))|(?P<other>{_OTHER_CLASS})|(?P<named>{_OTHER_NAME})"
        )

    def read(self, report: TaggedReport, trains: InvolvedTrains, findings: ReportFindings) -> None:
        self._read_line(report, trains, findings)
        if trains.classified:
            first = trains.classified[0]
            findings.add_setting("train", str(first.train_class), first.start, first.end)
        else:
            findings.add_uncertainty(ReviewReason(ReviewCode.TRAIN_CLASS_UNKNOWN), train=PASSENGER)
        for siding in report.get_mentions(Role.SIDING, Certainty.LIKELY)[:1]:
            findings.add_setting("track", "siding", siding.start, siding.end)
            if siding.certainty < Certainty.SURE:
                findings.add_uncertainty(ReviewReason(ReviewCode.TRACKS_UNKNOWN), track="main")
        for removal in report.get_mentions(Role.CATENARY_REMOVED, Certainty.SURE)[:1]:
            findings.add_setting("catenary", "removed", removal.start, removal.end)

    def _read_line(self, report: TaggedReport, trains: InvolvedTrains, findings: ReportFindings) -> None:
        lines = [
            line
            for line in self._line.finditer(report.text)
            if report.scope.get_certainty(line.start()) >= Certainty.LIKELY
        ]
        busy_lines = [line for line in lines if line.lastgroup == "busy"]
        # The line that was closed counts, which need not be the first one named.
        closures = report.get_mentions(Role.INTERRUPTION_MINUTES, Certainty.LIKELY)[:1]
        closed_lines = [
            line
            for closure in closures
            for line in lines
            if 0 <= closure.start - line.end() < _CLOSURE_CONTEXT_LENGTH and line[0] != "单线"
        ]
        line = next(iter(closed_lines[-1:] or busy_lines or lines), None)
        if line and line.lastgroup == "busy":
            connection = _CONNECTING_LINE.search(report.text)
            if connection and not closed_lines:
                findings.add_setting("line", "other", *connection.span())
                findings.add_setting("connection", "busy_trunk", *line.span())
                findings.add_uncertainty(ReviewReason(ReviewCode.LINE_CLASS_UNKNOWN), line="busy")
            else:
                findings.add_setting("line", "busy", *line.span())
            return
        if line:
            findings.add_setting("line", "other", *line.span())
        # Passenger-dedicated lines have everyday names too, and the table may lack this one.
        has_multiple_unit = any(number.startswith(_MULTIPLE_UNIT_PREFIXES) for number in trains.numbers)
        if not line or busy_lines or (line.lastgroup == "named" and has_multiple_unit):
            findings.add_uncertainty(ReviewReason(ReviewCode.LINE_CLASS_UNKNOWN), line="busy")
