"""Parses the formats in which senders write a date or a time. Without a zone, it is China time."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from typing import NamedTuple

from streamer.errors import InvalidInputError

CHINA = timezone(timedelta(hours=8))
EPOCH = datetime.fromtimestamp(0, CHINA)
# Outside these years a value is a sender's placeholder, such as 0001-01-01, and would give invalid dates.
YEARS = range(1900, 2200)
FORMAT_ADVICE = (
    f"`issued_at` must be a date or time, year first, from {YEARS[0]} to {YEARS[-1]}, "
    "such as 2026-03-05, 2026年3月5日 or 2026-03-05T08:30:00+08:00"
)
# A value that needs the Kafka timestamp for its interpretation must be within this distance of it.
MAX_TIMESTAMP_DISTANCE_DAYS = 31

_TIME = (
    r"(?P<period>[上下]午)? ?(?P<hour>[01]?\d|2[0-4])"
    r"(?:[时点](?:(?P<minute>\d\d?)分?(?:(?P<second>\d\d?)秒)?)?"
    r"|:(?P<colon_minute>\d\d?)(?::(?P<colon_second>\d\d?)(?:\.(?P<fraction>\d{1,9}))?)?)"
    r"(?: ?(?P<meridiem>[AP]M))?"
)
_TIME_ONLY = re.compile(_TIME)
# Year first only: 05/03/2026 could be either of two days.
_FREE_FORM = re.compile(
    r"(?:(?P<year>\d{4}) ?[年/.-] ?)?(?P<month>\d\d?) ?(?(year)[月/.-]|月) ?(?P<day>\d\d?)(?!\d) ?[日号]?"
    rf"(?:[ T]*{_TIME})?"
)
_ISO = re.compile(r"\d{4}-?(?:\d\d-?\d\d|W\d\d-?\d)(?P<time>[Tt _].+)?")
_NUMBER = re.compile(r"([0-9]{8,19})(?:\.([0-9]+))?")
_MAX_CHARACTERS = 64


class ParsedTime(NamedTuple):
    day: date
    date_time: datetime | None = None  # None if the value has no time of day
    is_year_inferred: bool = False


def parse_time(value: object, received_on: date | None = None) -> ParsedTime | None:
    """None if `value` is unusable. `received_on`, the Kafka timestamp's day, supplies a missing year."""
    if type(value) not in (str, int, float) or len(text := str(value)) > _MAX_CHARACTERS:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    try:
        parsed = _parse_string(text.strip(), received_on)
    except ValueError, OverflowError:
        return None
    return parsed if parsed and parsed.day.year in YEARS else None


def is_time_only(value: object) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= _MAX_CHARACTERS
        and bool(_TIME_ONLY.fullmatch(unicodedata.normalize("NFKC", value).strip()))
    )


def is_date_only(value: object) -> bool:
    """Whether a time of day can be appended to `value`."""
    return isinstance(value, str) and parse_time(f"{value} 00:00") is not None


def _parse_string(text: str, received_on: date | None) -> ParsedTime | None:
    if iso := _ISO.fullmatch(text):
        with suppress(ValueError):
            date_time = datetime.fromisoformat(text)
            date_time = date_time.astimezone(CHINA) if date_time.tzinfo else date_time.replace(tzinfo=CHINA)
            return ParsedTime(date_time.date(), date_time if iso["time"] else None)
    if number := _NUMBER.fullmatch(text):
        return _parse_number(number[1], number[2] or "", received_on)
    if not (match := _FREE_FORM.fullmatch(text)):
        return None
    month, day_of_month = int(match["month"]), int(match["day"])
    if match["year"]:
        day: date | None = date(int(match["year"]), month, day_of_month)
    else:
        day = _infer_year(month, day_of_month, received_on)
    return ParsedTime(day, _add_time_of_day(day, match), not match["year"]) if day else None


def _parse_number(digits: str, fraction: str, received_on: date | None) -> ParsedTime | None:
    """The digit count separates the two kinds: 8, 12, 14 or 17 is compact, and 10, 13 or 16 is epoch."""
    if len(digits) in (8, 12, 14, 17):
        return None if fraction.strip("0") else _parse_compact(digits)
    if len(digits) not in (10, 13, 16):
        return None
    microseconds = int((digits + fraction).ljust(16, "0")[:16])
    date_time = EPOCH + timedelta(microseconds=microseconds)
    # 2026030508 and 2603050830 are also dates with an hour. As epoch values they start in 2030.
    is_ambiguous = digits >= "19"
    if digits[0] == "0" or (is_ambiguous and not _is_near(date_time.date(), received_on)):
        return None
    return ParsedTime(date_time.date(), date_time)


def _parse_compact(digits: str) -> ParsedTime:
    day = date.fromisoformat(digits[:8])
    if len(digits) == 8:
        return ParsedTime(day)
    return ParsedTime(day, datetime.fromisoformat(f"{day}T{digits[8:14]:0<6}.{digits[14:]:0<3}+08:00"))


def _infer_year(month: int, day_of_month: int, received_on: date | None) -> date | None:
    for year in range(received_on.year - 1, received_on.year + 2) if received_on else ():
        with suppress(ValueError):
            if _is_near(day := date(year, month, day_of_month), received_on):
                return day
    return None


def _is_near(day: date, received_on: date | None) -> bool:
    return received_on is not None and abs((day - received_on).days) <= MAX_TIMESTAMP_DISTANCE_DAYS


def _add_time_of_day(day: date, match: re.Match[str]) -> datetime | None:
    if match["hour"] is None:
        return None
    hour = int(match["hour"])
    minute, second = (int(match[name] or match[f"colon_{name}"] or 0) for name in ("minute", "second"))
    if minute > 59 or second > 59:
        return None
    if hour < 12 and (match["period"] == "下午" or match["meridiem"] == "PM"):
        hour += 12
    elif hour == 12 and match["meridiem"] == "AM":
        hour = 0
    microseconds = int((match["fraction"] or "").ljust(6, "0")[:6])
    elapsed = timedelta(hours=hour, minutes=minute, seconds=second, microseconds=microseconds)
    return datetime(day.year, day.month, day.day, tzinfo=CHINA) + elapsed


def parse_issued_at(value: object) -> date:
    """The day in China of a value that has its year. Raises InvalidInputError for any other."""
    if parsed := parse_time(value):
        return parsed.day
    raise InvalidInputError("bad_issued_at", FORMAT_ADVICE)
