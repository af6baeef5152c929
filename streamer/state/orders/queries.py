"""Selects the actions that are in force at one moment."""

import re
from dataclasses import dataclass

from streamer.errors import InvalidInputError
from streamer.state.orders.network import Network, normalize_station_name
from streamer.state.orders.order import Order, describe_segment
from streamer.state.orders.schema import ActiveAction, RegisteredAction
from streamer.state.orders.scope import list_elements
from streamer.tasks.commands.schema import ACTION_KINDS
from streamer.tasks.commands.values.trains import parse_trains
from streamer.text.normalization import normalize_characters

_SECTION_SEPARATOR = re.compile("[-~]+|(?<=.)至(?!站?(?:$|至))")
_TRAINS = re.compile(r"[A-Z\d/]+次?")
_MAX_FILTER_CHARACTERS = 200


@dataclass(frozen=True)
class OrderFilter:
    """An action must satisfy every field that is set."""

    time: int
    trains: tuple[str, ...] = ()  # any of them
    station: str | None = None
    section: tuple[str, ...] = ()  # its stations in order
    kind: str | None = None

    def is_match(self, action: RegisteredAction) -> bool:
        return (
            self.kind in (None, action["kind"])
            and (not self.trains or not set(self.trains).isdisjoint(action.get("trains", ())))
            and (not self.station or self.station in action.get("stations", ()))
            and (
                not self.section
                or not set(list_elements({"stations": self.section})).isdisjoint(list_elements(action))
            )
        )


def build_filter(
    time: int,
    network: Network,
    *,
    train: str | None = None,
    station: str | None = None,
    section: str | None = None,
    kind: str | None = None,
) -> OrderFilter:
    """Takes values as a command writes them. The cause of an InvalidInputError is the parameter's name."""
    for name, value in {"train": train, "station": station, "section": section, "kind": kind}.items():
        if value and len(value) > _MAX_FILTER_CHARACTERS:
            raise InvalidInputError(name, f"the value exceeds {_MAX_FILTER_CHARACTERS} characters")
    if kind and kind not in ACTION_KINDS:
        raise InvalidInputError("kind", f"{kind!r} is not one of {', '.join(ACTION_KINDS)}")
    return OrderFilter(
        time,
        _parse_trains(train) if train else (),
        normalize_station_name(station) if station else None,
        tuple(network.list_stations(_parse_section(section))) if section else (),
        kind or None,
    )


def _parse_trains(text: str) -> tuple[str, ...]:
    normalized = "".join(normalize_characters(text).upper().split())
    trains, review_reasons = parse_trains(normalized)
    if not _TRAINS.fullmatch(normalized) or not trains or (review_reasons and len(trains) == 1):
        raise InvalidInputError("train", f"{text!r} is not a train number such as G101 or K599/8")
    return tuple(trains)


def _parse_section(text: str) -> list[str]:
    parts = _SECTION_SEPARATOR.split(normalize_characters(text).strip())
    if parts[-1].endswith("间") and len(parts[-1]) > 2:  # but 河间 is a station
        parts[-1] = parts[-1].removesuffix("间")
    names = [normalize_station_name(part) for part in parts]
    if len(set(names)) < 2 or not all(names):
        raise InvalidInputError("section", f"{text!r} is not two stations, as in 许昌-漯河")
    return names


def select_actions(order: Order, order_filter: OrderFilter) -> list[ActiveAction]:
    return [
        describe_segment(order, segment)
        for segment in (order.segments if order.is_listed else ())
        if segment.start <= order_filter.time < segment.end
        and order_filter.is_match(order.get_action(segment))
    ]
