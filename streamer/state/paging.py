"""Keyset paging: a page costs the same at any depth, and new rows do not shift later pages."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from typing import Annotated, Any, TypedDict

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, Select, literal, tuple_

from streamer.state.errors import ApiError, ErrorCode

MAX_PAGE_SIZE = 500
_VALUE_TYPES = {
    int: Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)],
    str: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")],
}


class PageQuery(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_PAGE_SIZE)] = 50
    cursor: Annotated[str, msgspec.Meta(description="The `next_cursor` of the previous page.")] = ""


class Page[Item](TypedDict):
    items: list[Item]
    next_cursor: str | None


def fetch_page(
    connection: Connection,
    statement: Select[Any],
    sort_columns: Sequence[ColumnElement[Any]],
    query: PageQuery,
    *,
    descending: bool = False,
) -> tuple[Sequence[Row[Any]], str | None]:
    """Returns the rows and the next cursor. `statement` selects `sort_columns`, which identify a row."""
    if query.cursor:
        types = [int if column.type.python_type is int else str for column in sort_columns]
        key, last_key = tuple_(*sort_columns), tuple_(*map(literal, decode_cursor(query.cursor, types)))
        statement = statement.where(key < last_key if descending else key > last_key)
    order = [column.desc() if descending else column for column in sort_columns]
    rows = connection.execute(statement.order_by(*order).limit(query.limit + 1)).all()
    if len(rows) <= query.limit:
        return rows, None
    return rows[:-1], encode_cursor([rows[-2]._mapping[column] for column in sort_columns])


def encode_cursor(values: Sequence[int | str]) -> str:
    return urlsafe_b64encode(msgspec.json.encode(values)).decode().rstrip("=")


def decode_cursor(cursor: str, types: Sequence[type]) -> tuple[Any, ...]:
    cursor_type: Any = tuple.__class_getitem__(tuple(_VALUE_TYPES[each] for each in types))
    try:
        return msgspec.json.decode(urlsafe_b64decode(f"{cursor}=="), type=cursor_type)
    except ValueError, msgspec.MsgspecError:
        raise ApiError(
            ErrorCode.INVALID_REQUEST, "`cursor` must be the `next_cursor` of the same query", "cursor"
        ) from None
