"""The index keys by which orders find each other. A key only selects candidates."""

from collections.abc import Iterable
from typing import NamedTuple

from streamer.state.orders.schema import RegisteredAction
from streamer.tasks.commands.records.plausibility.conflicts import list_post_buckets
from streamer.tasks.commands.records.plausibility.findings import get_base_kind
from streamer.tasks.commands.schema import PASSENGER_KINDS

_NO_SUBJECT_KEY = "-"
_MAX_NAME_CHARACTERS = 100  # PostgreSQL limits the size of an index entry, and rejects NUL


class ActionKeys(NamedTuple):
    trains: list[str]
    location: list[str]
    subject: list[str]  # both of the above, and never empty
    scope: list[str]  # an order and one that ends it have one of these in common


def list_train_keys(trains: Iterable[str]) -> list[str]:
    return _list_keys("t", trains)


def list_station_keys(stations: Iterable[str]) -> list[str]:
    return _list_keys("s", stations)


def _list_keys(prefix: str, names: Iterable[str]) -> list[str]:
    return [prefix + name[:_MAX_NAME_CHARACTERS].replace("\0", "") for name in names]


def build_keys(action: RegisteredAction) -> ActionKeys:
    trains, location = (
        list_train_keys(action.get("trains", ())),
        list_station_keys(action.get("stations", ())),
    )
    if "km_from_m" in action:
        location += (f"k{bucket}" for bucket in list_post_buckets(action))
    subject = trains + location or [_NO_SUBJECT_KEY]
    is_by_train = trains and get_base_kind(action) in PASSENGER_KINDS
    return ActionKeys(trains, location, subject, trains if is_by_train else subject)
