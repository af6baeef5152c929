"""When and where the accident happened, and what dangerous goods it involved."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta

from streamer.tasks.incidents.reading.mentions import Certainty, TaggedReport
from streamer.tasks.incidents.reading.roles import Role
from streamer.tasks.incidents.reading.timeline import Moment
from streamer.text.date_formats import CHINA

_MAX_GAP = 2  # characters that the tagger may skip inside one stretch


def read_occurrence_time(
    report: TaggedReport, timeline: Mapping[int, Moment], issued_on: date | None
) -> str | None:
    """Returns an ISO time, or an ISO date if the report gives no time of day. None if the day is unknown."""
    mentions = report.get_mentions(Role.OCCURRED, Certainty.LIKELY)
    moments = [timeline[mention.start] for mention in mentions if mention.start in timeline]
    moment = next((each for each in moments if each.minute is not None), moments[0] if moments else None)
    if moment is None:
        return None
    # A form can give the date after the time.
    dated = moment if moment.day else next((each for each in moments if each.day), moment)
    day = dated.day if dated.is_day_known else None if dated.day or dated.days_later else issued_on
    if day is None or day.year >= date.max.year:
        return None
    day += timedelta(dated.days_later)
    if moment.minute is None:
        return day.isoformat()
    return (datetime.combine(day, time(), CHINA) + timedelta(minutes=moment.minute)).isoformat()


def read_stretches(report: TaggedReport, role: Role) -> list[str]:
    """Returns the distinct stretches that have `role`, as written."""
    spans: list[list[int]] = []
    for mention in report.get_mentions(role, Certainty.LIKELY):
        gap = report.text[spans[-1][1] : mention.start] if spans else ","
        if role is Role.LOCATION and len(gap) <= _MAX_GAP and gap.isalnum():
            spans[-1][1] = mention.end
        else:
            spans.append([mention.start, mention.end])
    return list(
        dict.fromkeys(report.report.get_original_text(*span) for span in spans if span[1] - span[0] > 1)
    )
