"""Checks the location of a draft's action against the network file."""

from collections.abc import Iterator
from typing import NamedTuple

from streamer.state.orders.codes import FindingCode
from streamer.state.orders.network import Network, Path, normalize_station_name
from streamer.state.orders.schema import NetworkFact, RegisteredAction
from streamer.tasks.commands.records.plausibility.findings import get_base_kind
from streamer.tasks.commands.schema import RUNNING_KINDS


class NetworkFinding(NamedTuple):
    code: FindingCode
    detail: str
    keys: tuple[str, ...]  # the fields whose spans the finding covers
    fact: NetworkFact


def check_location(action: RegisteredAction, network: Network) -> Iterator[NetworkFinding]:
    """A passenger order is not checked, because its train can start or end outside the network."""
    if not network.lines or get_base_kind(action) not in RUNNING_KINDS:
        return
    line_name = action.get("line")
    if line_name and not network.get_line(line_name):
        detail = f"the network file has no line {line_name}"
        yield NetworkFinding(FindingCode.UNKNOWN_LINE, detail, ("line",), {"line": line_name})
        return
    names = {
        key: normalize_station_name(name)
        for key, name in (("from", action.get("from")), ("to", action.get("to")))
        if name
    }
    unknown = {key: name for key, name in names.items() if not network.find_paths(name, name, line_name)}
    for key, name in unknown.items():
        detail = f"{line_name or 'the network file'} has no station {name}"
        fact: NetworkFact = {"station": name, "line": line_name} if line_name else {"station": name}
        yield NetworkFinding(FindingCode.UNKNOWN_STATION, detail, (key,), fact)
    if unknown:
        return
    stations = list(names.values()) or action.get("stations", [])
    if not stations:
        if line := network.get_line(line_name):
            yield from _check_posts(action, Path(line["name"], line["stations"]))
        return
    if not (paths := network.find_paths(stations[0], stations[-1], line_name)):
        detail = f"no line has both {stations[0]} and {stations[-1]}"
        yield NetworkFinding(
            FindingCode.STATIONS_NOT_ADJACENT, detail, ("from", "to"), {"stations": stations}
        )
        return
    # Where lines are parallel and the draft names none, it is right if it fits any of them.
    yield from min((list(_check_path(action, path, network)) for path in paths), key=len)


def _check_path(action: RegisteredAction, path: Path, network: Network) -> Iterator[NetworkFinding]:
    names = [station["name"] for station in path.stations]
    if len(names) > 2 and "from" in action:
        detail = (
            f"{len(names) - 2} station(s) lie between {names[0]} and {names[-1]}, the first being {names[1]}"
        )
        fact: NetworkFact = {"line": path.line, "stations": names}
        yield NetworkFinding(FindingCode.STATIONS_NOT_ADJACENT, detail, ("from", "to"), fact)
    yield from _check_posts(action, path if len(names) > 1 else _add_neighbours(path, network))
    if action["kind"] != "speed_limit" or len(names) == 1:
        return
    sections = path.stations[:-1]
    track_count = max(station["track_count"] or 0 for station in sections)
    if track_count > 1 and not any(key in action for key in ("direction", "trains", "tracks", "switches")):
        detail = f"{path.line} has {track_count} tracks here; write 上行, 下行 or 上下行"
        fact = {"line": path.line, "stations": names, "track_count": track_count}
        yield NetworkFinding(FindingCode.MISSING_TRACK, detail, ("speed_kmh",), fact)
    speeds = [speed for station in sections if (speed := station["speed_kmh"])]
    if speeds and action.get("speed_kmh", 0) > min(speeds):
        detail = f"{action['speed_kmh']} km/h exceeds the line speed of {min(speeds)} km/h"
        fact = {"line": path.line, "stations": names, "speed_kmh": min(speeds)}
        yield NetworkFinding(FindingCode.SPEED_ABOVE_LINE_SPEED, detail, ("speed_kmh",), fact)


def _add_neighbours(path: Path, network: Network) -> Path:
    """The file gives only a station's centre, so a post in a station can be up to either neighbour."""
    line = network.get_line(path.line)
    stations = line["stations"] if line else path.stations
    index = stations.index(path.stations[0])
    return Path(path.line, stations[index - 1 : index + 2] if 0 < index < len(stations) - 1 else [])


def _check_posts(action: RegisteredAction, path: Path) -> Iterator[NetworkFinding]:
    ends = [
        post for station in (*path.stations[:1], *path.stations[-1:]) if (post := station["km_m"]) is not None
    ]
    if len(ends) < 2:
        return
    low, high = sorted(ends)
    names = [path.stations[0]["name"], path.stations[-1]["name"]]
    for key, post in (("km_from_m", action.get("km_from_m")), ("km_to_m", action.get("km_to_m"))):
        if post is not None and not low <= post <= high:
            detail = (
                f"{format_post(post)} is outside {'-'.join(names)}, {format_post(low)} to {format_post(high)}"
            )
            fact: NetworkFact = {"line": path.line, "stations": names, "km_from_m": low, "km_to_m": high}
            yield NetworkFinding(FindingCode.POST_OUTSIDE_SECTION, detail, (key,), fact)


def format_post(meters: int) -> str:
    return f"K{meters // 1000}+{meters % 1000:03}"
