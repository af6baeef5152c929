"""Parses listings: timetables, routes, consists and capacities. Each is one token of the model input."""

import re

from streamer.tasks.commands.schema import Cars, Stop
from streamer.tasks.commands.values.measures import parse_time_of_day

# The model does not receive a listing's words, so a listing must never match an order keyword.
_ORDER_KEYWORD = (
    "停运|停开|封锁|限速|开通|加开|开行|恢复|施工|停电|送电|取消|改为|终止|停车|准许|时刻|次|迂回|反方?向"
    "|不[得准许予可再]|禁止|严禁|暂[不缓停]|[撤注]销|作废|方可|除外|批准|同意|确认"
)
_NAME_CHARACTER = rf"(?:(?!{_ORDER_KEYWORD})[\u4e00-\u9fffⅠ-Ⅻ])"

_CLOCK = r"(?:(?:(?:\d{1,2}月)?\d{1,2}|次|当)日)?\d{1,2}[:时]\d\d(?!\d)分?"
_TRACK = r"(?:\([IVXⅠ-Ⅻ\d_]{1,7}[G道]\)|[IVXⅠ-Ⅻ\d]{1,4}道)"
_VERB = r"(?:开车?|始发|折返|发车|终到|到达?|通过?)"
_STOP = re.compile(
    rf"(?P<place>{_NAME_CHARACTER}{{2,12}}?(?:[IVX\d]{{1,3}}(?:场|号线路所))?)(?<![自于限至从在到约起止当间])"
    rf"(?P<track>{_TRACK})?:?(?P<first>{_CLOCK})"
    rf"(?:/(?P<slashed>{_CLOCK}|\d\d(?!\d))(?:{_VERB})?"
    rf"|(?P<verb>{_VERB})(?:[、,/]?(?P<second>{_CLOCK}){_VERB})?)"
    rf"(?P<late_track>{_TRACK})?(?=[,、。;.)]|$)"
)
_UNNAMED_STOP = re.sub(r"\?P<\w+>", "?:", _STOP.pattern)
TIMETABLE_PATTERN = (
    rf"(?:(?<![\u4e00-\u9fff])|(?<=[次刻])|(?<=刻为)){_UNNAMED_STOP}(?:[,、]{_UNNAMED_STOP}){{0,200}}"
)

_WAYPOINT = rf"(?:(?!间|(?<=\d)[年月日]){_NAME_CHARACTER}|[IVX\d()]){{2,24}}?"
ROUTE_PATTERN = (
    rf"(?<!已)经(?![过检确研请批])由?:?{_WAYPOINT}(?:[、-]{_WAYPOINT}){{1,200}}?"
    r"(?=间?运行|[有无]动力|迂回|[,。;]|$)"
)

_CAR = re.compile(
    r"(?P<type>Z[EY][SCTG]?|SW|[YR][ZW]|XL|WX|CA|KD|W[REY])(?P<count>\d{0,2})(?![A-Z\d车号-])辆?"
    r"(?:\((?P<note>[^()]{1,30})\))?"
)
_UNNAMED_CAR = re.sub(r"\?P<\w+>", "?:", _CAR.pattern)
CONSIST_PATTERN = rf"(?<![A-Z]){_UNNAMED_CAR}(?:[、,+ ]?{_UNNAMED_CAR}){{2,40}}"
CAPACITY_PATTERN = r"定员(?:由[\d+]{2,9}人?[变改增减调整]{1,2}[为至]|为|:)?\d{3,4}(?:\+\d{3,4})?(?![\d年])"


def normalize_place_name(text: str) -> str:
    return text.removesuffix("站") or text


def parse_timetable(text: str) -> list[Stop]:
    stops = []
    for match in _STOP.finditer(text):
        first_time = _parse_stop_time(match["first"])
        stop: Stop = {"place": normalize_place_name(match["place"])}
        if second_time := match["slashed"] or match["second"]:
            stop |= {
                "arrive": first_time,
                "depart": first_time[:3] + second_time
                if second_time.isdigit()
                else _parse_stop_time(second_time),
            }
        elif "到" in match["verb"]:
            stop["arrive"] = first_time
        elif "通" in match["verb"]:
            stop["pass"] = first_time
        else:
            stop["depart"] = first_time
        if track := match["track"] or match["late_track"]:
            stop["track"] = track.strip("()G道")
        stops.append(stop)
    return stops


def parse_route(text: str) -> list[str]:
    return re.split("[、-]", re.sub("^经由?:?", "", text))


def parse_consist(text: str) -> list[Cars]:
    """`ZE2(85)` is two ZE cars of 85 seats."""
    cars = []
    for match in _CAR.finditer(text):
        car: Cars = {"type": match["type"], "count": int(match["count"] or 1)}
        if seats := re.search(r"\d+", match["note"] or ""):
            car["seats"] = int(seats[0])
        cars.append(car)
    return cars


def parse_capacity(text: str) -> int:
    return sum(map(int, re.findall(r"[\d+]+", text)[-1].split("+")))


def _parse_stop_time(text: str) -> str:
    return parse_time_of_day(text.rpartition("日")[2])
