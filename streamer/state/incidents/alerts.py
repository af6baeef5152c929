"""An incident's alert. It stays until it is acknowledged, and is raised again if the incident worsens."""

import msgspec

from streamer.pipeline.topics import UNGRADED
from streamer.schema.envelope import Reviewed
from streamer.state.incidents.history import IncidentState
from streamer.state.incidents.regrading import RANKS
from streamer.state.reviews.schema import AcknowledgedState, DecisionMessage

# A report that could not be read may be of any grade. It is listed just below this one.
_UNREAD_GRADE = "relatively_major"


class Alert(msgspec.Struct):
    level: str  # a grade or UNGRADED: the highest since the alert was raised
    priority: int
    raised_at_ms: int
    version: int
    acknowledged: Reviewed | None = None

    @property
    def state(self) -> str:
        return "unacknowledged" if self.acknowledged is None else "acknowledged"


def update_alert(alert: Alert | None, previous: IncidentState, state: IncidentState) -> Alert | None:
    is_worse = (
        RANKS[state.grade] > RANKS[previous.grade]
        or RANKS[state.max_grade] > RANKS[previous.max_grade]
        or state.unread_count > previous.unread_count
        or (alert is None and bool(state.doubts))
    )
    if not is_worse:
        return alert
    level, priority = state.grade, 2 * RANKS[state.grade] + 1
    if level == "none":
        level, priority = UNGRADED, 2 * RANKS[_UNREAD_GRADE if state.unread_count else state.max_grade]
    if alert and alert.acknowledged is None and alert.priority > priority:
        level, priority = alert.level, alert.priority
    return Alert(level, priority, state.last_sort_key[0], alert.version + 1 if alert else 1)


def describe_acknowledged_state(state: IncidentState, sequence: int) -> AcknowledgedState:
    return {
        "grade": state.grade,
        "max_grade": state.max_grade,
        "unread_count": state.unread_count,
        "sequence": sequence,
    }


def apply_acknowledgement(
    alert: Alert, message: DecisionMessage, state: IncidentState, raising_sequence: int
) -> None:
    """Has no effect but on the version if the incident has worsened since `message`.

    `raising_sequence` is that of the incident's last `opened` or `escalated` change.
    """
    seen = message["acknowledged"]
    alert.version = max(alert.version, message["version"])
    if (
        RANKS[seen["grade"]] >= RANKS[state.grade]
        and RANKS[seen["max_grade"]] >= RANKS[state.max_grade]
        and seen["unread_count"] >= state.unread_count
        and seen["sequence"] >= raising_sequence
    ):
        alert.acknowledged = {"by": message["reviewer"], "at": message["decided_at"]}
