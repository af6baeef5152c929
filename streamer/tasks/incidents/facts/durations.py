"""How long the line was closed, the train was delayed and the equipment was out of order."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.incidents.facts.findings import ReportFindings
from streamer.tasks.incidents.facts.involved_trains import InvolvedTrains
from streamer.tasks.incidents.facts.totals import Total, add_mentions
from streamer.tasks.incidents.reading.mentions import Certainty, Mention, TaggedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.timeline import Moment

_END_ROLES = {
    Role.INTERRUPTION_MINUTES: Role.REOPENED,
    Role.DELAY_MINUTES: Role.DEPARTED,
    Role.OUTAGE_MINUTES: Role.REPAIRED,
}
_ONE_TRACK = re.compile(r"单线|一线|(?<![上、])[上下]行(?![、和及与]?下行)")


class Interval(NamedTuple):
    minutes: int
    max_minutes: int
    start: Mention
    end: Mention


def read_durations(
    report: TaggedReport, timeline: Mapping[int, Moment], trains: InvolvedTrains, findings: ReportFindings
) -> None:
    if not any(map(report.has_role, (*_END_ROLES, *_END_ROLES.values()))):
        _check_unread_times(timeline, findings)
    for role, end_role in _END_ROLES.items():
        if not (report.has_role(role) or report.has_role(end_role)):
            continue
        stated = report.get_mentions(role)
        intervals = _find_intervals(report, timeline, end_role, Certainty.LIKELY)
        possible_intervals = _find_intervals(report, timeline, end_role, Certainty.POSSIBLE)
        if not (total := _combine_durations(stated, intervals, possible_intervals)):
            continue
        if role is Role.DELAY_MINUTES:
            train = trains.get_class_at(total.start)
            findings.add_train_total("delay_minutes", train, total, ReviewCode.DURATION_UNKNOWN)
        else:
            findings.add_total(role.name.lower(), total, ReviewCode.DURATION_UNKNOWN)
        if role is Role.INTERRUPTION_MINUTES:
            _read_both_tracks(report, total, intervals, findings)


def _check_unread_times(timeline: Mapping[int, Moment], findings: ReportFindings) -> None:
    """No duration was read, so the time between the first and the last time may be an interruption."""
    times = [moment for moment in timeline.values() if moment.minute is not None]
    if len(times) > 1 and (minutes := times[0].get_minutes_until(times[-1])[0]):
        reason = ReviewReason(ReviewCode.DURATION_UNKNOWN, "the last time may be the end of an interruption")
        findings.add_uncertainty(reason, interruption_minutes=minutes)


def _find_intervals(
    report: TaggedReport, timeline: Mapping[int, Moment], end_role: Role, minimum: Certainty
) -> list[Interval]:
    """Pairs each end with the first start since the previous end."""
    starts, ends = (
        [
            mention
            for role in roles
            for mention in report.get_mentions(role, minimum)
            if mention.start in timeline and timeline[mention.start].minute is not None
        ]
        for roles in ((Role.OCCURRED, Role.STARTED), (end_role,))
    )
    if not starts:
        return []
    starts.sort(key=lambda mention: mention.start)
    intervals = []
    start, next_index = starts[0], 0
    for end in ends:
        if next_index < len(starts) and starts[next_index].start < end.start:
            start = starts[next_index]
        while next_index < len(starts) and starts[next_index].start < end.start:
            next_index += 1
        if len(ends) == 1 and start.role is Role.STARTED:  # a form's fields come in any order
            start = next((mention for mention in starts if mention.role is Role.OCCURRED), start)
        intervals.append(Interval(*timeline[start.start].get_minutes_until(timeline[end.start]), start, end))
    return intervals


def _combine_durations(
    stated: Sequence[Mention], intervals: Sequence[Interval], possible_intervals: Sequence[Interval]
) -> Total | None:
    """A stated duration is preferred, since the times may omit part of the story."""
    total = add_mentions(stated) if stated else None
    if not possible_intervals or (total and total.value):
        return total
    # Separate closures may be one interruption, so their sum is the upper bound.
    by_start = {
        interval.start.start: interval.max_minutes
        for interval in sorted(possible_intervals, key=lambda each: each.max_minutes)
    }
    high = max(sum(by_start.values()), total.high if total else 0)
    if not intervals:
        return Total(0, 0, high, (), possible_intervals[0].end.start, possible_intervals[0].end.end)
    minutes, _, *bounds = max(intervals, key=lambda interval: interval.minutes)
    first, last = sorted(bounds, key=lambda mention: mention.start)
    low = minutes if bounds[1].certainty is Certainty.SURE else 0
    return Total(low, minutes, max(high, minutes), (first, last), first.start, last.end)


def _read_both_tracks(
    report: TaggedReport, total: Total, intervals: Sequence[Interval], findings: ReportFindings
) -> None:
    """Both tracks were closed until the first of them reopened."""
    markers = report.get_mentions(Role.BOTH_TRACKS)
    if any(marker.certainty >= Certainty.LIKELY for marker in markers) and total.mentions:
        durations = [mention.quantity.value for mention in total.mentions if mention.quantity.value]
        minutes = min(durations or [interval.minutes for interval in intervals], default=0)
        high = total.high if minutes == total.value else minutes
        both = total._replace(low=min(total.low, minutes), value=minutes, high=high)
        findings.add_total("both_tracks_minutes", both, ReviewCode.DURATION_UNKNOWN)
    elif markers or not _ONE_TRACK.search(report.text):
        findings.add_uncertainty(ReviewReason(ReviewCode.TRACKS_UNKNOWN), both_tracks_minutes=total.value)
