"""Applies the command parser's value code to one field, where no surrounding words mark the value's type."""

import re
from collections.abc import Callable, Sequence

from streamer.console.editing.common_values import build_pattern_type, split_list
from streamer.console.editing.model import EditContext, FieldError, ValueType, normalize_written
from streamer.schema.review_reasons import ReviewCode, ReviewReason
from streamer.tasks.commands.schema import Timetable
from streamer.tasks.commands.values import dates, listings, measures, scope, stock, trains

_TRAIN_SEPARATORS = re.compile("[次→-]+")


def _raise_first_reason(reasons: Sequence[ReviewReason]) -> None:
    if reasons:
        raise FieldError(reasons[0].code.code)


def _parse_trains(written: str, *_: object) -> list[str]:
    groups = split_list(_TRAIN_SEPARATORS.sub(" ", normalize_written(written)))
    if not groups or not all(re.fullmatch(f"{trains.TRAINS_PATTERN}次", f"{group}次") for group in groups):
        raise FieldError
    numbers, reasons = trains.parse_trains("-".join(groups))
    _raise_first_reason(reasons)
    return numbers


def _parse_dates(written: str, context: EditContext, *_: object) -> list[str]:
    value = re.sub(r"\s*([至到~])\s*", r"\1", normalize_written(written))
    is_alternate = "隔日" in value
    value = "、".join(split_list(re.sub(r"\(?隔日\)?", "", value)))
    if not value or re.sub(dates.DATES_PATTERN, "", value).strip("、"):
        raise FieldError
    parsed = dates.parse_dates(value, context.issued_on, alternate=is_alternate)
    _raise_first_reason(parsed.review_reasons)
    return sorted({day.isoformat() for day in parsed.days})


def _build_single_type(name: str, list_type: ValueType, example: str) -> ValueType:
    def parse_single(written: str, context: EditContext, _: object) -> str:
        first, *others = list_type.parse(written, context, {})
        if others:
            raise FieldError("one_value_expected")
        return str(first)

    return ValueType(name, parse_single, example, list_type.pattern)


def _parse_post(value: str) -> int:
    if measures.parse_margin_meters(value):
        raise FieldError("one_value_expected")
    if re.search(r"\+\d{4}", value):
        raise FieldError(ReviewCode.MALFORMED_POST.code)
    if (meters := measures.parse_post_meters(value)) > measures.MAX_POST_METERS:
        raise FieldError(ReviewCode.IMPOSSIBLE_POST.code)
    return meters


def _parse_speed(value: str) -> int:
    if not measures.MIN_SPEED_KMH <= (speed_kmh := measures.parse_speed_kmh(value)) <= measures.MAX_SPEED_KMH:
        raise FieldError(ReviewCode.IMPOSSIBLE_SPEED.code)
    return speed_kmh


def _parse_time(value: str) -> str:
    if not measures.is_clock_time(time := measures.parse_time_of_day(value)):
        raise FieldError(ReviewCode.IMPOSSIBLE_TIME.code)
    return time


def _build_list_type(
    name: str, pattern: str, parse: Callable[[str], list[str]], example: str, suffix: str
) -> ValueType:
    element_type = build_pattern_type(name, pattern, parse, example, suffix=suffix)

    def parse_list(written: str, context: EditContext, _: object) -> list[str]:
        elements = (element_type.parse(each, context, {}) for each in split_list(written))
        return list(dict.fromkeys(value for values in elements for value in values))

    return ValueType(name, parse_list, example, pattern)


def _parse_route(written: str, *_: object) -> list[str]:
    return [name for name in listings.parse_route("、".join(split_list(written))) if name]


def _parse_timetables(written: str, *_: object) -> list[Timetable]:
    """Each line is one timetable: optional trains that end with 次, then the stops."""
    timetables: list[Timetable] = []
    for line in normalize_written(written).replace(" ", "").split():
        match = re.fullmatch(r"(?:([A-Z\d/、,-]+)次:?)?(.+?)[。;]?", line)
        # Unlike `fullmatch`, `sub` does not backtrack through every stop of a line whose end is invalid.
        if not match or re.sub(listings.TIMETABLE_PATTERN, "", match[2], count=1):
            raise FieldError
        stops = listings.parse_timetable(match[2])
        for time in (stop.get(key) for stop in stops for key in ("arrive", "depart", "pass")):
            if time:
                _parse_time(str(time))
        timetables.append({"trains": _parse_trains(match[1]) if match[1] else [], "stops": stops})
    return timetables


def _parse_consist(written: str, *_: object) -> object:
    elements = split_list(normalize_written(written).replace("+", " "))
    # The pattern needs three cars to tell a consist from other text.
    if not all(re.fullmatch(listings.CONSIST_PATTERN, "、".join([each] * 3)) for each in elements):
        raise FieldError
    return listings.parse_consist("、".join(elements))


TRAINS = ValueType("list", _parse_trains, "G3190/87、K270", trains.TRAINS_PATTERN)
TRAIN = _build_single_type("words", TRAINS, "G101")
DATES = ValueType("dates", _parse_dates, "2026年3月5日至7日", dates.DATES_PATTERN)
DATE = _build_single_type("words", DATES, "2026年3月5日")
STATION = ValueType("words", lambda written, *_: listings.normalize_place_name(written), "郑州东站")
POST = build_pattern_type("post", measures.POST_PATTERN, _parse_post, "K248+300", suffix="处")
SPEED = build_pattern_type("speed", measures.SPEED_PATTERN, _parse_speed, "45km/h", prefix="限速")
TIME = build_pattern_type("words", measures.TIME_PATTERN, _parse_time, "8:30")
STOCK = build_pattern_type(
    "words", f"{stock.STOCK_PATTERN}型?", lambda value: stock.parse_stock(value)[0], "CRH380B-5757"
)
UNITS = _build_list_type("list", r"\d{4}(?:\+\d{4})*", lambda value: value.split("+"), "5757+5864", "")
TRACKS = _build_list_type("list", scope.TRACKS_PATTERN, scope.parse_tracks, "3道、Ⅱ道", "道")
SWITCHES = _build_list_type("list", scope.SWITCHES_PATTERN, scope.parse_switches, "5号道岔", "道岔")
NTH_TRAIN = build_pattern_type(
    "integer", scope.NTH_TRAIN_PATTERN, scope.parse_nth_train, "第一列", prefix="第", suffix="列"
)
COMMAND_NUMBER = build_pattern_type(
    "words", r"第?\d{1,8}号?(?:调度)?(?:命?令)?", lambda value: re.sub(r"\D", "", value), "第1024号"
)
ITEM_NUMBERS = ValueType("words", lambda written, *_: normalize_written(written).strip("第项条"), "第2项")
ROUTE = ValueType("list", _parse_route, "京沪线、徐州、陇海线")
TIMETABLES = ValueType("timetable", _parse_timetables, "G1次：北京南8:00开，济南西9:30/9:32，南京南11:20到")
CONSIST = ValueType("consist", _parse_consist, "ZY1(28)、ZE6(85)")
CAPACITY = build_pattern_type(
    "integer", f"{listings.CAPACITY_PATTERN}人?", listings.parse_capacity, "556人", prefix="定员"
)
