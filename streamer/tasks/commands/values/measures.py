"""Parses kilometre posts, speeds, clock times and track directions."""

import re
from decimal import Decimal

from streamer.tasks.commands.schema import Direction

MIN_SPEED_KMH, MAX_SPEED_KMH = 3, 450  # test runs exceed the 350 of service trains
MAX_POST_METERS = 5_000_000
MAX_SECTION_METERS = 500_000

_KM = r"(?:KM|公里|千米)"
_METERS = r"\d{1,4}(?:\.\d{1,3})?(?:M|米)?"
_PLAIN_POST = r"K\d{1,5}(?:\.\d{1,3})?"
_MARGIN = re.compile(rf"处?\(?(?:前后|两[侧端])各?(\d{{1,4}}(?:\.\d{{1,3}})?)(?:({_KM})|M|米)\)?")
_UNNAMED_MARGIN = re.sub(r"(?<!\\)\((?!\?)", "(?:", _MARGIN.pattern)
POST_PATTERN = (
    rf"(?<![A-Z\d])(?:[A-Z]{{0,3}}K ?\d{{1,5}}{_KM}?\+{_METERS}"
    rf"|K?\d{{1,5}}(?:\.\d{{1,3}})?{_KM}(?:[+ ]?{_METERS})?"
    rf"|\d{{1,4}}\+\d{{3}}(?:M|米|(?=处))"
    # Without such context, K1297 is a train number.
    rf"|{_PLAIN_POST}(?=处|附近|前后|[至到~]K\d{{1,5}}(?![\d/次])|-K\d{{1,5}}[处+间])"
    rf"|(?<=[至到~]){_PLAIN_POST}(?![\d/次线])|(?<=-){_PLAIN_POST}(?=间))"
    rf"(?:{_UNNAMED_MARGIN})?"
)
SPEED_PATTERN = (
    rf"(?<![\d.])\d{{1,4}}(?:\.\d)?(?:{_KM}(?:/|每)(?:H|小?时)|KMH|KPH)"
    rf"|每小时\d{{1,4}}{_KM}|(?<=[限时]速)\d{{1,4}}{_KM}?(?![\dK+.:处至年月日时次~-]|公里|千米|分钟)"
)
TIME_PATTERN = r"(?<!\d)(?<!\d:)\d{1,2}(?::\d\d(?!\d)分?|[时点](?:\d{1,2}分|\d\d(?![\d年月日次K])|整|半)?)"
DIRECTION_PATTERN = r"(?<!以)(?:上[、/,]?下行|上行线?[、/及和与]?下行|下行线?[、/及和与]上行|[上下]行)"

_NUMBERS = re.compile(r"\d+(?:\.\d+)?")


def parse_post_meters(text: str) -> int:
    kilometers, *meters = map(Decimal, _NUMBERS.findall(_MARGIN.sub("", text)))
    return round(kilometers * 1000 + sum(meters))


def parse_margin_meters(text: str) -> int:
    """`K98+200前后各1km` has a margin of 1000. A plain post has 0."""
    match = _MARGIN.search(text)
    return round(Decimal(match[1]) * (1000 if match[2] else 1)) if match else 0


def parse_speed_kmh(text: str) -> int:
    return int(Decimal(_NUMBERS.findall(text)[0]))


def parse_time_of_day(text: str) -> str:
    hour, minute, *_ = [*map(int, re.findall(r"\d+", text)), 30 if "半" in text else 0]
    return f"{hour:02}:{minute:02}"


def is_clock_time(time: str) -> bool:
    return time <= "24:00" and time[3:] < "60"


def parse_direction(text: str) -> Direction:
    return "down" if "上" not in text else "both" if "下" in text else "up"
