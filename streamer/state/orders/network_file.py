"""Reads a network file: one row for each station, in the order of its line."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from streamer.errors import SetupError
from streamer.formats.readers.columns import ColumnMapper, format_names
from streamer.formats.readers.context import report_skipped
from streamer.formats.readers.layout.table_rows import TableRow
from streamer.formats.readers.rows import format_source
from streamer.formats.readers.tables import Table, read_tables
from streamer.formats.readers.unread import has_marker
from streamer.schema.envelope import Source
from streamer.state.orders.network import Line, Network, Station, normalize_line_name, normalize_station_name
from streamer.tasks.commands.values import measures
from streamer.text.normalization import normalize_characters

_COLUMNS = ColumnMapper(
    {
        "line": "line_name 线路 线名 线路名 线路名称 线别 所属线路".split(),
        "station": "station_name 车站 站名 车站名 车站名称 站点 站点名称".split(),
        "km": "km_m post km_post kilometre kilometer kilometre_post kilometer_post mileage 里程 中心里程 "
        "车站中心里程 站中心里程 车站里程 公里标 里程标 累计里程".split(),
        "tracks": "track_count 单双线 单/双线 单复线 单/复线 正线数目 正线数 正线数量".split(),
        "double_track": "double 双线 复线 是否双线 是否复线".split(),
        "speed_kmh": "speed line_speed line_speed_kmh max_speed max_speed_kmh 速度 线路速度 允许速度 "
        "容许速度 线路允许速度 线路容许速度 最高速度 最高运行速度 设计速度".split(),
    }
)
_TRACK_COUNTS = {
    **dict.fromkeys(("1", "单", "单线", "SINGLE"), 1),
    **dict.fromkeys(("2", "双", "双线", "复线", "DOUBLE"), 2),
    **{"3": 3, "三线": 3, "4": 4, "四线": 4},
}
_DOUBLE_TRACK_COUNTS = {
    **_TRACK_COUNTS,
    **dict.fromkeys(("是", "Y", "YES", "TRUE", "1", "√"), 2),
    **dict.fromkeys(("否", "N", "NO", "FALSE", "0", "×"), 1),
}
_UNKNOWN_VALUES = ("-", "--", "/", "无", "不详", "N/A")
_DITTO_VALUES = ("", "同上", "〃", '"')
_METERS_HEADER = re.compile(r"(?:_M|\((?:M|米)\))$")
_DECIMAL = re.compile(r"(?:\d{1,3}(?:,\d{3})+|\d{1,7})(?:\.\d{1,20})?")
_POST = re.compile(
    r"[A-Z]{0,3}K?\d{1,4}(?:\.\d{1,3})?(?:KM|公里|千米)?(?:(?<!\d)\d{1,3}|\+\d{1,3}(?:\.\d{1,3})?)?(?:(?<=\d)(?:M|米))?"
)
_SPEED = re.compile(r"\d{1,3}(?:\.0+)?(?:/\d{1,3})*(?:KM/H|公里/小时|千米/小时)?")
_NOTE = re.compile("[:。]|^(?:合计|总计|小计|备注|说明|TOTAL)$")
_TITLE = re.compile(".+(?:线|铁路|高铁|客专|表)")


def read_network_file(path: Path | None) -> Network:
    """The network is empty if `path` is None. Raises SetupError, which names the row, for a bad value."""
    if path is None:
        return Network()
    lines: dict[str, Line] = {}
    for table in read_tables(path, _is_header, "a station column, named 车站, 站名 or station"):
        for line_name, station in _read_stations(table, path):
            line = lines.setdefault(normalize_line_name(line_name), {"name": line_name, "stations": []})
            line["stations"].append(station)
    if not lines:
        raise SetupError(f"The network file {path} has no stations.")
    for line in lines.values():
        _validate_line(line, path)
    return Network(list(lines.values()))


def _is_header(cells: Sequence[str]) -> bool:
    return "station" in _COLUMNS.find_optional_fields(cells)


def _read_stations(table: Table, path: Path) -> Iterator[tuple[str, Station]]:
    """An empty line, tracks or speed cell repeats the one above, because CSV cannot merge cells."""
    line_name = table.source.get("sheet", path.stem)
    header: list[str] = []
    columns: dict[str, int] = {}
    above: dict[str, str] = {}
    for row in table.rows:
        source = table.source | {"line": row.line_number}
        try:
            if _is_header(row.cells):
                header, columns = row.cells, _map_columns(row.cells, source)
                continue
            values = _get_values(row, columns, len(header))
            is_note = len(row.filled_cells) == 1 and "station" not in (key for key in values if values[key])
            if (is_note and not values.get("line")) or _NOTE.search(_normalize_value(row.filled_cells[0])):
                report_skipped(source, "a row that names no station")
                continue
            if values.get("line", "") not in (*_DITTO_VALUES, line_name):
                line_name, above = values["line"], {}
            if not is_note:
                above |= {key: value for key, value in values.items() if value not in _DITTO_VALUES}
                yield (
                    line_name,
                    _parse_station(values, above, header[columns["km"]] if "km" in columns else ""),
                )
        except ValueError as error:
            raise SetupError(f"The network file {path}, {format_source(source)}: {error}.") from None


def _map_columns(header: list[str], source: Source) -> dict[str, int]:
    columns = _COLUMNS.find_optional_fields(header)
    if len(_COLUMNS.find_columns("station", header)) > 1:
        raise ValueError("several columns name stations. Put the lines below each other")
    # A misnamed column would disable its checks silently.
    unused = [
        name for index, name in enumerate(header) if name and name != "序号" and index not in columns.values()
    ]
    if unused:
        report_skipped(source, f"the columns {format_names(unused)}")
    return columns


def _get_values(row: TableRow, columns: dict[str, int], header_length: int) -> dict[str, str]:
    if row.parse_error:
        raise ValueError(row.parse_error)
    if len(row.cells) > header_length and len(row.filled_cells) > 1:
        raise ValueError(f"the row has {len(row.cells)} cells, and the header has {header_length}")
    values = {key: row.get_cell(index) or row.inherited.get(index, "") for key, index in columns.items()}
    if any(map(has_marker, values.values())):
        raise ValueError("a cell has an error value, or a formula with no stored result")
    if any("\ud800" <= character <= "\udfff" for value in values.values() for character in value):
        raise ValueError("the text is not UTF-8 or GB18030")
    return values


def _normalize_value(text: str) -> str:
    return "".join(normalize_characters(text).upper().split()).removeprefix("'")


def _parse_station(values: dict[str, str], above: dict[str, str], km_header: str) -> Station:
    if values["station"] in _DITTO_VALUES:
        raise ValueError("the station is empty")
    if _TITLE.fullmatch(values["station"]):
        raise ValueError(f"{values['station'][:20]!r} is not a station. Name each line in a column 线路")
    known = {
        key: normalized
        for key, value in (above | {"km": values.get("km", "")}).items()
        if (normalized := _normalize_value(value)) and normalized not in _UNKNOWN_VALUES
    }
    track_count = None
    for key, counts in (("double_track", _DOUBLE_TRACK_COUNTS), ("tracks", _TRACK_COUNTS)):
        if key in known and (track_count := counts.get(known[key].removesuffix(".0"))) is None:
            raise ValueError(f"the tracks {known[key][:20]!r} are not 单线 or 双线")
    is_in_meters = bool(_METERS_HEADER.search(_normalize_value(km_header)))
    return {
        "name": normalize_station_name(values["station"]),
        "km_m": _parse_post(known["km"], is_in_meters=is_in_meters) if "km" in known else None,
        "track_count": track_count,
        "speed_kmh": _parse_speed(known["speed_kmh"]) if "speed_kmh" in known else None,
    }


def _parse_post(text: str, *, is_in_meters: bool) -> int:
    if _DECIMAL.fullmatch(text):
        meters = round(Decimal(text.replace(",", "")) * (1 if is_in_meters else 1000))
    elif _POST.fullmatch(text) and not re.fullmatch(r"[\d.]+(?:M|米)", text):
        meters = measures.parse_post_meters(text)
    else:
        raise ValueError(f"the post {text[:20]!r} is not like K760+500, 760km500m or 760.5")
    if meters > measures.MAX_POST_METERS:
        raise ValueError(
            f"the post {text!r} is past the end of any line. If it is metres, name the column 里程(m)"
        )
    return meters


def _parse_speed(text: str) -> int:
    """160/120 gives the speeds of passenger and freight trains, and the higher one is the line's."""
    speed = max(map(int, re.findall(r"\d+", text))) if _SPEED.fullmatch(text) else 0
    if not measures.MIN_SPEED_KMH <= speed <= measures.MAX_SPEED_KMH:
        raise ValueError(f"the speed {text[:20]!r} is not like 160 or 160km/h")
    return speed


def _validate_line(line: Line, path: Path) -> None:
    names: set[str] = set()
    for station in line["stations"]:
        if station["name"] in names:
            raise SetupError(f"The network file {path} has {station['name']} twice on {line['name']}.")
        names.add(station["name"])
    posts = [(post, each["name"]) for each in line["stations"] if (post := each["km_m"]) is not None]
    for (first_post, first_name), (next_post, next_name) in pairwise(posts):
        if (next_post - first_post) * (posts[-1][0] - posts[0][0]) <= 0:
            raise SetupError(
                f"In the network file {path}, the posts of {line['name']} are out of order between "
                f"{first_name} and {next_name}. List the stations in the order of the line."
            )
