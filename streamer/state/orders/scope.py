"""Compares the tracks and trains that two actions cover, and subtracts one from the other."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from itertools import groupby, pairwise
from typing import Any

from streamer.state.orders.network import normalize_line_name
from streamer.state.orders.schema import RegisteredAction
from streamer.tasks.commands.records.plausibility.conflicts import get_post_range, share_posts
from streamer.tasks.commands.records.plausibility.findings import get_base_kind
from streamer.tasks.commands.records.qualifiers import OTHER_TRACK
from streamer.tasks.commands.schema import PASSENGER_KINDS

_ARABIC_BY_ROMAN = {
    roman: str(number) for number, roman in enumerate("I II III IV V VI VII VIII IX X XI XII".split(), 1)
}


class Relation(Enum):
    DISJOINT = auto()
    UNCLEAR = auto()  # they overlap or may overlap, and the remainder cannot be stated


type Overrides = dict[str, Any]  # the fields of an action that differ from its record's
# Each element is a part of the target that stays in force. An empty list means that all of it ends.
type Remainder = list[Overrides] | Relation
# The parts that stay in force, and the fields of the part that both actions cover.
type _Division = tuple[list[Overrides], Overrides] | Relation
_COVERED: _Division = ([], {})


def subtract_scope(target: RegisteredAction, ending: RegisteredAction) -> Remainder:
    """What remains of `target` outside the scope of `ending`."""
    if get_base_kind(target) in PASSENGER_KINDS:
        return _subtract(target, ending, (_divide_trains, _divide_journey))
    dividers = _divide_location, _divide_direction, _divide_station_tracks, _divide_trains, _divide_classes
    return _subtract(target, ending, dividers)


def subtract_trains(target: RegisteredAction, ending: RegisteredAction) -> Remainder:
    return _subtract(target, ending, (_divide_trains,)) if "trains" in ending else []


def share_location(first: RegisteredAction, second: RegisteredAction) -> bool:
    """Whether both actions are known to cover one piece of track."""
    if _have_different_lines(first, second) or _divide_direction(first, second) is Relation.DISJOINT:
        return False
    if _divide_station_tracks(first, second) is Relation.DISJOINT:
        return False
    if "km_from_m" in first and "km_from_m" in second:
        has_both = "stations" in first and "stations" in second
        return share_posts(first, second) and not (
            has_both and set(first["stations"]).isdisjoint(second["stations"])
        )
    return not set(list_elements(first)).isdisjoint(list_elements(second))


def has_location(action: RegisteredAction) -> bool:
    return "stations" in action or "km_from_m" in action


def list_elements(action: Mapping[str, Any]) -> list[frozenset[str]]:
    """The sections between the action's stations, whichever way they are written, and the stations inside."""
    stations = action.get("stations", ())
    inner_stations = stations if len(stations) == 1 else stations[1:-1]
    return [*map(frozenset, pairwise(stations)), *(frozenset((name,)) for name in inner_stations)]


def _subtract(
    target: RegisteredAction,
    ending: RegisteredAction,
    dividers: tuple[Callable[[RegisteredAction, RegisteredAction], _Division], ...],
) -> Remainder:
    divisions = [divide(target, ending) for divide in dividers]
    if Relation.DISJOINT in divisions:
        return Relation.DISJOINT
    remainder: list[Overrides] = []
    common: Overrides = {}
    for division in divisions:
        if isinstance(division, Relation) or "excepted" in ending or "excepted_trains" in ending:
            return Relation.UNCLEAR
        remainder += [common | part for part in division[0]]
        common |= division[1]
    return remainder


def _have_different_lines(first: RegisteredAction, second: RegisteredAction) -> bool:
    return (
        "line" in first
        and "line" in second
        and normalize_line_name(first["line"]) != normalize_line_name(second["line"])
    )


def _divide_location(target: RegisteredAction, ending: RegisteredAction) -> _Division:
    if _have_different_lines(target, ending):
        return Relation.DISJOINT
    target_posts, ending_posts = get_post_range(target), get_post_range(ending)
    has_stations = "stations" in target and "stations" in ending
    share_stations = not set(list_elements(target)).isdisjoint(list_elements(ending))
    if target_posts and ending_posts:
        if has_stations and set(target["stations"]).isdisjoint(ending["stations"]):
            return Relation.DISJOINT
        division = _divide_posts(target_posts, ending_posts)
        # Every line has a K100, so posts alone identify a location only if they are equal.
        is_located = has_stations or ("line" in target and "line" in ending) or target_posts == ending_posts
        return division if is_located or division is Relation.DISJOINT else Relation.UNCLEAR
    if not has_stations:
        is_anywhere = not has_location(ending) and ("trains" in ending or not has_location(target))
        return _COVERED if is_anywhere else Relation.UNCLEAR
    if not share_stations:
        return Relation.DISJOINT
    # In 许昌至漯河间K771处…区间开通, the post says where the fault was.
    if ending_posts and (ending_posts[0] != ending_posts[1] or get_base_kind(target) == "speed_limit"):
        return Relation.UNCLEAR
    return _divide_stations(target, ending)


def _divide_posts(target: tuple[int, int], ending: tuple[int, int]) -> _Division:
    if ending[0] <= target[0] and target[1] <= ending[1]:
        return _COVERED
    if ending[0] == ending[1]:
        return Relation.UNCLEAR if target[0] <= ending[0] <= target[1] else Relation.DISJOINT
    low, high = max(target[0], ending[0]), min(target[1], ending[1])
    if low >= high:
        return Relation.DISJOINT
    parts = [{"km_from_m": a, "km_to_m": b} for a, b in ((target[0], low), (high, target[1])) if a < b]
    return parts, {"km_from_m": low, "km_to_m": high}


def _divide_stations(target: RegisteredAction, ending: RegisteredAction) -> _Division:
    stations, ended = target["stations"], set(list_elements(ending))
    if ended.issuperset(list_elements(target)):
        return _COVERED
    runs = list(_group_sections(stations, ended))
    common = [fields for is_ended, fields in runs if is_ended]
    if len(common) != 1 or "km_from_m" in target:
        return Relation.UNCLEAR
    return [fields for is_ended, fields in runs if not is_ended], common[0]


def _group_sections(stations: list[str], ended: set[frozenset[str]]) -> Iterator[tuple[bool, Overrides]]:
    for is_ended, group in groupby(pairwise(stations), lambda section: frozenset(section) in ended):
        sections = list(group)
        names = [sections[0][0], *(last for _, last in sections)]
        yield is_ended, {"from": names[0], "to": names[-1], "stations": names}


def _divide_direction(target: RegisteredAction, ending: RegisteredAction) -> _Division:
    own, ended = target.get("direction", "both"), ending.get("direction", "both")
    if ended in ("both", own):
        return _COVERED
    return ([{"direction": OTHER_TRACK[ended]}], {"direction": ended}) if own == "both" else Relation.DISJOINT


def _normalize_track(name: str) -> str:
    """Ⅱ道, II道 and 2道 are one track."""
    name = unicodedata.normalize("NFKC", name)
    return _ARABIC_BY_ROMAN.get(name, name)


def _divide_station_tracks(target: Mapping[str, Any], ending: Mapping[str, Any]) -> _Division:
    keys = [key for key in ("tracks", "switches") if key in target]
    if not (ending.get("tracks") or ending.get("switches")):
        return _COVERED
    if not keys:
        return Relation.UNCLEAR
    kept, common = {}, {}
    for key in keys:
        ended = set(map(_normalize_track, ending.get(key, ())))
        kept[key] = [name for name in target[key] if _normalize_track(name) not in ended]
        common[key] = [name for name in target[key] if _normalize_track(name) in ended]
    if not any(common.values()):
        return Relation.DISJOINT
    return [kept] if any(kept.values()) else [], common


def _divide_trains(target: RegisteredAction, ending: RegisteredAction) -> _Division:
    if not (ended := ending.get("trains")):
        is_unnamed = "trains" in target and get_base_kind(target) in PASSENGER_KINDS
        return Relation.UNCLEAR if is_unnamed else _COVERED
    if "trains" not in target:
        return [{"excepted_trains": sorted({*target.get("excepted_trains", ()), *ended})}], {"trains": ended}
    if not (common := [train for train in target["trains"] if train in ended]):
        return Relation.DISJOINT
    kept = [train for train in target["trains"] if train not in ended]
    return [{"trains": kept}] if kept else [], {"trains": common}


def _divide_classes(target: Mapping[str, Any], ending: Mapping[str, Any]) -> _Division:
    pairs = [(target.get(key), ending[key]) for key in ("train_class", "nth_train") if key in ending]
    differing = [{own, ended} for own, ended in pairs if own != ended]
    if any(None not in pair and pair != {"passenger", "multiple_unit"} for pair in differing):
        return Relation.DISJOINT
    return Relation.UNCLEAR if differing else _COVERED


def _divide_journey(target: RegisteredAction, ending: RegisteredAction) -> _Division:
    """In a passenger order, `from` alone is the origin, so only `to` narrows it."""
    if "units" in target and "units" in ending and not set(target["units"]) <= set(ending["units"]):
        return Relation.DISJOINT if set(target["units"]).isdisjoint(ending["units"]) else Relation.UNCLEAR
    if "to" not in ending or get_base_kind(target) != "suspend":
        return _COVERED
    is_same_end = "to" in target and (
        set(target["stations"]) == set(ending["stations"]) or target["to"] == ending["to"]
    )
    is_from_origin = "to" not in target and "from" in ending and target.get("from") == ending["from"]
    return _COVERED if is_same_end or is_from_origin else Relation.UNCLEAR
