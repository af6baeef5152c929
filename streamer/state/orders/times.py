"""Times as milliseconds since 1970, and what is known of a command's time of issue."""

from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from streamer.errors import InvalidInputError
from streamer.state.times import get_current_ms
from streamer.text.date_formats import EPOCH, parse_time

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 1 << 60  # also negated, for an unknown start


class IssueBounds(NamedTuple):
    """A command was issued at or after `earliest`, and at or before `latest`."""

    earliest: int = -FOREVER
    latest: int = FOREVER
    reported: int | None = None  # the record's `reported_at`, which is more precise but may be a Kafka time
    is_stated: bool = False  # the record has `issued_at`

    @property
    def is_known(self) -> bool:
        return self.earliest != -FOREVER


@lru_cache(maxsize=4096)
def get_day_start(iso_date: str) -> int:
    return (date.fromisoformat(iso_date) - EPOCH.date()).days * DAY - 8 * HOUR


def floor_to_day(time: int) -> int:
    return time - (time + 8 * HOUR) % DAY


def format_time(time: int) -> str | None:
    if abs(time) >= FOREVER // 2:
        return None
    return (EPOCH + timedelta(milliseconds=time)).isoformat(timespec="minutes")


def parse_moment(text: str | None) -> int:
    """No `text` is now, and a date alone is its 00:00. Raises InvalidInputError for an invalid `text`."""
    if not text:
        return get_current_ms()
    if not (parsed := _parse_time(text)):
        raise InvalidInputError(
            "bad_time", f"{text[:40]!r} is not a time such as 2026-03-05T08:30 or 2026年3月5日8时30分"
        )
    return parsed[0]


def read_issue_bounds(issued_at: str | None, reported_at: str | None) -> IssueBounds:
    issued = _parse_time(issued_at) if issued_at else None
    reported = parsed[0] if reported_at and (parsed := _parse_time(reported_at)) else None
    if issued is None and reported is None:
        return IssueBounds()
    start, has_time = issued or (reported or 0, True)
    if has_time:
        return IssueBounds(start - start % MINUTE, start - start % MINUTE, reported, issued is not None)
    latest = reported if reported is not None and start <= reported < start + DAY else start + DAY - 1
    return IssueBounds(start, latest, reported, True)


@lru_cache(maxsize=1024)
def _parse_time(text: str) -> tuple[int, bool] | None:
    """The time, and whether `text` has a time of day."""
    if not (parsed := parse_time(text)):
        return None
    if parsed.date_time:
        return (parsed.date_time - EPOCH) // timedelta(milliseconds=1), True
    return get_day_start(parsed.day.isoformat()), False
