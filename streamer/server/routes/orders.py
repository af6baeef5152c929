"""The register of active orders, its conflicts and the check of a draft."""

import re
from itertools import islice
from typing import Annotated, Literal, TypedDict

import msgspec
import orjson
from sqlalchemy import select

from streamer.errors import InvalidInputError
from streamer.server.endpoints import Call, Endpoint
from streamer.state.errors import ApiError, ErrorCode
from streamer.state.orders.drafts import check_draft
from streamer.state.orders.network import Line
from streamer.state.orders.queries import build_filter
from streamer.state.orders.schema import ActiveAction, Conflict, DraftCheck
from streamer.state.orders.store import DatabaseIndex
from streamer.state.orders.tables import order_conflicts
from streamer.state.orders.times import format_time, parse_moment
from streamer.state.paging import Page, PageQuery, decode_cursor, encode_cursor, fetch_page

_UNESCAPED_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:\d\d$)")  # a query string turns +08:00 into " 08:00"

Time = Annotated[str, msgspec.Meta(description="A date or time, China time if it has no zone. Default: now.")]


class OrdersQuery(PageQuery):
    at: Time = ""
    train: str = ""
    station: str = ""
    section: Annotated[str, msgspec.Meta(description="Two stations, as in 许昌-漯河.")] = ""
    kind: str = ""


class OrdersPage(TypedDict):
    at: str | None
    items: list[ActiveAction]
    next_cursor: str | None


class ConflictsQuery(PageQuery):
    state: Literal["open", "expired", "resolved"] = "open"
    at: Time = ""


class NetworkReply(TypedDict):
    lines: list[Line]


class Draft(msgspec.Struct, forbid_unknown_fields=True):
    text: str
    issued_at: Time | None = None


def list_active_orders(call: Call, query: OrdersQuery) -> OrdersPage:
    """List the actions in force at a moment, by time of issue.

    `limit` counts orders, and an order that was partly ended can have several entries. Give `at` when paging.
    """
    time = _parse_time(query.at, "at")
    after = decode_cursor(query.cursor, (int, int)) if query.cursor else None
    with call.database.read() as connection:
        network = call.handlers["commands"].load_network(connection)
        try:
            order_filter = build_filter(
                time,
                network,
                train=query.train,
                station=query.station,
                section=query.section,
                kind=query.kind,
            )
        except InvalidInputError as error:
            raise ApiError(ErrorCode.INVALID_REQUEST, error.detail, error.cause) from None
        matches = DatabaseIndex(connection).iterate_actions(order_filter, after, 2 * query.limit)
        found = list(islice(matches, query.limit + 1))
    return {
        "at": format_time(time),
        "items": [action for _, actions in found[: query.limit] for action in actions],
        "next_cursor": encode_cursor(found[-2][0]) if len(found) > query.limit else None,
    }


def list_conflicts(call: Call, query: ConflictsQuery) -> Page[Conflict]:
    """List conflicts, the one that lasts longest first.

    `open` gives those whose period has not passed at `at`, and `expired` gives the other unresolved ones.
    """
    time, row = _parse_time(query.at, "at"), order_conflicts.c
    statement = select(row.end_ms, row.id, row.content).where(row.is_open == (query.state != "resolved"))
    if query.state != "resolved":
        statement = statement.where(row.end_ms > time if query.state == "open" else row.end_ms <= time)
    with call.database.read() as connection:
        rows, next_cursor = fetch_page(connection, statement, [row.end_ms, row.id], query, descending=True)
    return {"items": [orjson.loads(each.content) for each in rows], "next_cursor": next_cursor}


def get_network(call: Call) -> NetworkReply:
    """Get the lines of the network file. There are none if the server has no such file."""
    with call.database.read() as connection:
        return {"lines": call.handlers["commands"].load_network(connection).lines}


def check_draft_command(call: Call, body: Draft) -> DraftCheck:
    """Check a draft command against the active orders and the network file. Nothing is stored."""
    time = _parse_time(body.issued_at, "issued_at")
    record = orjson.loads(
        call.trial_runner.process_text("commands", body.text, body.issued_at or format_time(time))
    )
    if record["status"] == "error":
        raise InvalidInputError(record["cause"], record["detail"])
    with call.database.read() as connection:
        network = call.handlers["commands"].load_network(connection)
        return check_draft(record, DatabaseIndex(connection), network, parse_moment(None))


def _parse_time(text: str | None, field: str) -> int:
    try:
        return parse_moment(text and _UNESCAPED_PLUS.sub("+", text))
    except InvalidInputError as error:
        raise ApiError(ErrorCode.INVALID_REQUEST, error.detail, field) from None


ENDPOINTS = [
    Endpoint("GET", "/api/orders", list_active_orders),
    Endpoint("GET", "/api/orders/conflicts", list_conflicts),
    Endpoint("GET", "/api/orders/network", get_network),
    Endpoint("POST", "/api/orders/check", check_draft_command, uses_models=True),
]
