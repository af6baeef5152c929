"""Converts a command record into orders."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from hashlib import blake2b
from itertools import groupby
from typing import Any

import msgspec
import orjson

from streamer.errors import InvalidInputError
from streamer.state.orders.kinds import REFERENCE_KINDS, UNLISTED_KINDS
from streamer.state.orders.network import Network, normalize_station_name
from streamer.state.orders.order import Order
from streamer.state.orders.periods import MAX_DAILY_WINDOWS
from streamer.state.orders.times import get_day_start, read_issue_bounds
from streamer.tasks.commands.records.plausibility.conflicts import get_post_range
from streamer.tasks.commands.schema import ACTION_KINDS, PASSENGER_KINDS, ActionFields, Header
from streamer.text.date_formats import YEARS
from streamer.text.normalization import normalize_characters

MAX_RECORD_WINDOWS = 200_000  # of the daily series that have no last date
MAX_REPLACEMENTS = 100  # of one amendment, and amendments in a record; more only make targets unconfirmed

_NUMBER = re.compile(r"第?0*(\d{1,12})号?")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_LOCATING_KEYS = ("from", "to", "km_from_m", "trains", "tracks", "switches")
_KINDS = frozenset(ACTION_KINDS)


class _RecordFields(msgspec.Struct):
    """The fields that the register reads."""

    id: str | int
    actions: list[dict[str, Any]]
    status: str = "review"
    header: Header | None = None
    issued_at: str | None = None
    reported_at: str | None = None
    revision: int = 1
    reviewed: Any = None
    source: dict[str, Any] = {}


def hash_values(*values: object) -> int:
    """A stable 62-bit id."""
    return int.from_bytes(blake2b(repr(values).encode(errors="replace"), digest_size=8).digest()) >> 2


def get_record_key(record: Mapping[str, Any]) -> int:
    """The same for a command and its resend. `record` must have been validated."""
    is_generated_id = record["id"] == ":".join(map(str, record.get("source", {}).values()))
    issued_at, header = record.get("issued_at") or "", record.get("header") or {}
    # The same words can be ordered twice in a day, so a date identifies a command only with its number.
    is_identified = "T" in issued_at or (issued_at and (not is_generated_id or "number" in header))
    content = (
        None if is_generated_id else record["id"],
        None if is_identified else record.get("reported_at"),
        *(issued_at, header, record.get("status"), record["actions"]),
    )
    return hash_values(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))


def get_record_rank(record: Mapping[str, Any]) -> int:
    """Of a command and its resends, the one that was reviewed last ranks lowest, and then the earliest."""
    reviewed = record.get("reviewed")
    if isinstance(reviewed, dict) and record.get("status") == "ok":
        return -(read_issue_bounds(None, str(reviewed.get("at"))).reported or 1)
    return read_issue_bounds(None, record.get("reported_at")).reported or 0


def parse_command_number(value: object) -> str | None:
    match = _NUMBER.fullmatch(normalize_characters(str(value)).strip())
    return match[1] if match else None


def validate_record(record: Mapping[str, Any]) -> None:
    """Raises InvalidInputError if `record` is not a valid command record."""
    _parse_record(record, Network())


def _parse_record(record: Mapping[str, Any], network: Network) -> _RecordFields:
    try:
        fields = msgspec.convert(record, _RecordFields)
        fields.actions = [_normalize_action(action, network) for action in fields.actions]
    except ValueError as error:
        raise InvalidInputError("bad_record", f"not a command record: {error}") from None
    return fields


def build_orders(record: Mapping[str, Any], network: Network, record_key: int | None = None) -> list[Order]:
    """Raises InvalidInputError if `record` is not a valid command record."""
    fields = _parse_record(record, network)
    header, record_key = fields.header or {}, record_key or get_record_key(record)
    # The records of release 0.1.0 have no `issued_at`.
    issued_at = fields.issued_at or f"{header.get('date', '')} {header.get('time', '')}".strip() or None
    command = {
        "id": fields.id,
        "number": parse_command_number(header.get("number") or fields.id),
        "issued_at": issued_at,
        "issuer": header.get("issuer"),
        "revision": fields.revision,
        "source": fields.source,
    }
    issue = read_issue_bounds(issued_at, fields.reported_at)
    orders = [
        Order(record_key + index, record_key, index, action, command, issue)
        for index, action in enumerate(fields.actions)
    ]
    for order in orders:
        is_action_doubtful = order.fields.get("status") == "review" and not fields.reviewed
        order.is_under_review = fields.status != "ok" or is_action_doubtful
    _add_command_context(orders)
    return orders


def hash_location(action: Mapping[str, Any]) -> int | None:
    """Equal for actions that have the same `stations` in any network. None if no network changes them."""
    arguments = _list_location_arguments(action)
    return hash_values(arguments) if _is_on_network(action, *arguments) else None


def locate_action(action: dict[str, Any], network: Network) -> None:
    """Sets `stations`."""
    arguments = _list_location_arguments(action)
    action.pop("stations", None)
    if stations := network.list_stations(*arguments) if _is_on_network(action, *arguments) else arguments[0]:
        action["stations"] = stations


def _list_location_arguments(action: Any) -> tuple[list[str], str | None, tuple[int, int] | None]:
    names = [action.get("from"), action.get("to")]
    if action["kind"] == "add" and (timetables := action.get("timetable")):
        stops = [stop["place"] for stop in timetables[0]["stops"] if "place" in stop]
        if set(filter(None, names)) <= set(stops):
            names = stops
    stations = [name for name, _ in groupby(map(normalize_station_name, filter(None, names)))]
    return stations, action.get("line"), None if stations else get_post_range(action)


def _is_on_network(action: Mapping[str, Any], names: list[str], line: str | None, posts: object) -> bool:
    kind = action.get("of", action["kind"])
    return (kind == "add" or kind not in PASSENGER_KINDS) and (len(names) > 1 or bool(line and posts))


def _normalize_action(value: dict[str, Any], network: Network) -> dict[str, Any]:
    """Raises ValueError for a value that the register cannot use."""
    action = {key: each for key, each in value.items() if each not in (None, "", []) or key == "review"}
    msgspec.convert(action, ActionFields)
    msgspec.convert(action.setdefault("spans", {}), dict[str, list[tuple[int, int]]])
    if action["kind"] not in _KINDS:
        raise ValueError(f"{action['kind'][:40]!r} is not a kind of action")
    for day in (*action.get("dates", ()), *filter(None, [action.get("revokes_date")])):
        get_day_start(day)
        if int(day[:4]) not in YEARS:
            raise ValueError(f"the year of {day} is out of range")
    for key in ("start_time", "end_time"):
        if key in action and not _TIME_OF_DAY.fullmatch(action[key]):
            raise ValueError(f"`{key}` is not HH:MM")
    locate_action(action, network)
    return action


def _add_command_context(orders: list[Order]) -> None:
    if len(orders) == 1 and orders[0].is_listed:  # the usual record, for which the defaults are right
        orders[0].command_kinds = {orders[0].kind: 1}
        return
    command_kinds = dict(Counter(order.kind for order in orders))
    if "amend" in command_kinds:
        _add_replacements(orders)
    item_kinds = Counter((order.fields.get("item"), order.kind) for order in orders)
    is_standalone = not any(order.is_listed for order in orders)
    daily_count = sum("daily" in order.fields for order in orders)
    for order in orders:
        order.command_kinds, order.is_standalone = command_kinds, is_standalone
        order.item_kind_count = item_kinds[order.fields.get("item"), order.kind]
        order.window_count = max(1, min(MAX_DAILY_WINDOWS, MAX_RECORD_WINDOWS // max(daily_count, 1)))


def _add_replacements(orders: list[Order]) -> None:
    """What an amendment orders is in its own item, or else in the other items."""
    candidates = [order for order in orders if order.kind not in REFERENCE_KINDS]
    by_item: dict[int | None, list[Order]] = defaultdict(list)
    for order in candidates:
        by_item[order.fields.get("item")].append(order)
    amendments = [order for order in orders if order.kind == "amend"]
    for amendment in amendments if len(amendments) <= MAX_REPLACEMENTS else ():
        replacements = by_item.get(amendment.fields.get("item"), candidates)
        for order in replacements if len(replacements) <= MAX_REPLACEMENTS else ():
            order.is_patch = is_patch(order.fields)
            amendment.is_under_review |= order.is_under_review
            amendment.replacements.append(dict(order.fields))
            locate_action(amendment.replacements[-1], Network())  # a new network file must not change it


def is_patch(replacement: Mapping[str, Any]) -> bool:
    return replacement["kind"] not in UNLISTED_KINDS and not any(key in replacement for key in _LOCATING_KEYS)
