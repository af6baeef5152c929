"""The lines of a railway, with their stations in order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypedDict

from streamer.tasks.commands.values.listings import normalize_place_name
from streamer.text.normalization import normalize_characters

_HIGH_SPEED_SUFFIX = re.compile("(?:高速铁路|高速|高铁|客运专|客专)线?$")
_PLAIN_SUFFIX = re.compile("(?:铁路)?线?$")


class Station(TypedDict):
    name: str
    km_m: int | None
    track_count: int | None
    """Of the section from this station to the next, as is `speed_kmh`."""
    speed_kmh: int | None


class Line(TypedDict):
    name: str
    stations: list[Station]


class Path(NamedTuple):
    line: str
    stations: list[Station]  # in the order of the line


@lru_cache(maxsize=8192)
def normalize_station_name(name: str) -> str:
    return normalize_place_name("".join(normalize_characters(name).split()))


@lru_cache(maxsize=1024)
def normalize_line_name(name: str) -> str:
    """京广线 and 京广铁路 are one line. 京广高铁, 京广高速线 and 京广客专 are another."""
    name = "".join(normalize_characters(name).split())
    return _PLAIN_SUFFIX.sub("", _HIGH_SPEED_SUFFIX.sub("高铁", name))


class Network:
    def __init__(self, lines: Sequence[Line] = ()) -> None:
        self.lines = list(lines)
        self._line_by_name = {normalize_line_name(line["name"]): line for line in lines}
        self._indexes: dict[str, dict[str, int]] = defaultdict(dict)  # by station, then by line
        for name, line in self._line_by_name.items():
            for index, station in enumerate(line["stations"]):
                self._indexes[station["name"]][name] = index

    def get_line(self, name: str | None) -> Line | None:
        return self._line_by_name.get(normalize_line_name(name)) if name else None

    def has_station(self, name: str) -> bool:
        return name in self._indexes

    def find_paths(self, first: str, last: str, line_name: str | None = None) -> list[Path]:
        """One path for each line that has both stations, the one with the fewest stations first."""
        paths = []
        last_indexes = self._indexes.get(last, {})
        for name, index in self._indexes.get(first, {}).items():
            if name in last_indexes and (not line_name or name == normalize_line_name(line_name)):
                start, stop = sorted((index, last_indexes[name]))
                line = self._line_by_name[name]
                paths.append(Path(line["name"], line["stations"][start : stop + 1]))
        return sorted(paths, key=lambda path: len(path.stations))

    def list_stations(
        self, names: Sequence[str], line_name: str | None = None, posts: Sequence[int] | None = None
    ) -> list[str]:
        """Returns `names` with the stations between them, or without `names`, those around `posts`."""
        if not names:
            line = self.get_line(line_name)
            return _list_enclosing_stations(line, posts) if line and posts else []
        stations = [names[0]]
        for first, last in pairwise(names):
            paths = self.find_paths(first, last, line_name)
            # With parallel lines and no name, the stations between are unknown.
            between = [station["name"] for station in paths[0].stations] if len(paths) == 1 else [first, last]
            stations += between[1:] if between[0] == first else between[-2::-1]
        return stations


def _list_enclosing_stations(line: Line, posts: Sequence[int]) -> list[str]:
    located = [(index, km) for index, each in enumerate(line["stations"]) if (km := each["km_m"]) is not None]
    low, high = posts[0], max(posts[1], posts[0] + 1)
    indexes = [
        index
        for (first_index, first_km), (last_index, last_km) in pairwise(located)
        if min(first_km, last_km) < high and low < max(first_km, last_km)
        for index in (first_index, last_index)
    ]
    return [each["name"] for each in line["stations"][indexes[0] : indexes[-1] + 1]] if indexes else []
