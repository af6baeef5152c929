"""Opens the database, and provides its read and write transactions."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import batched
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
import orjson
from sqlalchemy import (
    URL,
    BigInteger,
    ColumnElement,
    Connection,
    Engine,
    Row,
    Select,
    Table,
    Text,
    any_,
    bindparam,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from streamer.errors import SetupError
from streamer.state.migrations import upgrade_schema
from streamer.state.tables import counters, outbox

CHANGE_COUNT, IS_REBUILDING = "change_count", "is_rebuilding"  # names in `counters`
MAX_IN_VALUES = 5000
_MAX_EXPANDED_VALUES = 20
_STATEMENT_CACHE_SIZE = 64
MAX_CONNECTIONS = 8
# A frozen replica holds the write lock for this long, and the others wait longer than that.
_IDLE_TRANSACTION_TIMEOUT_SECONDS, _LOCK_TIMEOUT_SECONDS = 30, 40
_INSERT_BY_DIALECT: dict[str, Any] = {"sqlite": sqlite.insert, "postgresql": postgresql.insert}


class Transaction:
    """State, offsets and outputs that commit together."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.is_rebuilding = bool(get_count(connection, IS_REBUILDING))
        self._count_changes: Counter[str] = Counter()
        self._outputs: list[dict[str, Any]] = []

    def insert_rows(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            self.connection.execute(table.insert(), rows)

    def insert_tuples(self, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Each row has a value for every column, in order. It is fast because no type converts them."""
        names = ", ".join(f'"{name}"' for name in table.c.keys())  # noqa: SIM118
        if rows and self.connection.dialect.name == "sqlite":
            markers = ", ".join("?" * len(table.c))
            self.connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({markers})", rows)
        elif rows:
            arrays = ", ".join(f"%b::{each.type.compile(self.connection.dialect)}[]" for each in table.c)
            statement = f"INSERT INTO {table.name} ({names}) SELECT * FROM unnest({arrays})"
            self.connection.exec_driver_sql(statement, tuple(map(list, zip(*rows, strict=True))))

    def upsert_rows(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            insert = _INSERT_BY_DIALECT[self.connection.dialect.name](table)
            values = {name: insert.excluded[name] for name in rows[0]}
            self.connection.execute(insert.on_conflict_do_update(table.primary_key, set_=values), rows)

    def delete_rows(self, column: Any, values: Collection[Any]) -> None:
        for chunk in batched(values, MAX_IN_VALUES, strict=False):
            self.connection.execute(column.table.delete().where(column.in_(chunk)))

    def publish(self, topic: str, key: bytes | None, message: Mapping[str, Any]) -> None:
        """Adds `message` to the outbox. A rebuild drops it, because the topics already have the history."""
        if not self.is_rebuilding:
            value = msgspec.json.encode(message)
            self._outputs.append({"topic": topic, "key": key, "value": value, "is_rejected": False})

    def has_outputs(self) -> bool:
        return bool(self._outputs)

    def add_count(self, name: str, amount: int) -> None:
        self._count_changes[name] += amount

    def set_rebuilding(self, is_rebuilding: bool) -> None:
        self.is_rebuilding = is_rebuilding
        self.upsert_rows(counters, [{"name": IS_REBUILDING, "value": int(is_rebuilding)}])

    def flush_changes(self) -> None:
        self.insert_rows(outbox, self._outputs)
        if rows := [{"name": name, "value": value} for name, value in self._count_changes.items() if value]:
            insert = _INSERT_BY_DIALECT[self.connection.dialect.name](counters)
            values = {"value": counters.c.value + insert.excluded.value}
            self.connection.execute(insert.on_conflict_do_update(counters.primary_key, set_=values), rows)


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._write_lock = Lock()  # SQLite's own lock is polled, so a busy thread would starve the others

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """All statements see one snapshot."""
        with self.engine.connect() as connection:
            if connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commits on exit. The first statement takes a lock that serializes the writers of all replicas."""
        with self._write_lock, self.engine.begin() as connection:
            connection.execute(
                counters.update().where(counters.c.name == CHANGE_COUNT).values(value=counters.c.value + 1)
            )
            transaction = Transaction(connection)
            yield transaction
            transaction.flush_changes()

    def close(self) -> None:
        self.engine.dispose()


def open_database(database_url: str, *, create: bool = True) -> Database:
    """Upgrades the schema. Raises SetupError if the database is unusable, or absent and not `create`."""
    url = _parse_url(database_url)
    if url.get_backend_name() == "sqlite" and url.database and not (create or Path(url.database).exists()):
        raise SetupError(
            f"There is no database at {url.database}. Set --database-url (RAILSTREAM_DATABASE_URL) to "
            "the server's."
        )
    engine = _create_engine(url)
    try:
        upgrade_schema(engine)
    except DBAPIError as error:
        engine.dispose()
        raise SetupError(
            f"The database {url.set(query={})} cannot be opened: {describe_database_error(error)}. "
            "Check --database-url (RAILSTREAM_DATABASE_URL)."
        ) from None
    return Database(engine)


def describe_database_error(error: Exception) -> str:
    """The driver's first line. Later lines can quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


def get_count(connection: Connection, name: str) -> int:
    return connection.scalar(select(counters.c.value).where(counters.c.name == name)) or 0


def load_counts(connection: Connection) -> Counter[str]:
    return Counter({row.name: row.value for row in connection.execute(select(counters))})


def select_matching(
    connection: Connection,
    statement: Select[Any],
    column: ColumnElement[Any],
    values: Collection[Any],
    **parameters: object,
) -> Iterator[Row[Any]]:
    """The rows of `statement`, with its `parameters`, whose `column` is one of any number of `values`."""
    if not values:
        return
    dialect_name = connection.dialect.name
    # SQLAlchemy spends several microseconds on each parameter, so many values are bound as one.
    if len(values) > _MAX_EXPANDED_VALUES and type(column.type) in (BigInteger, Text):
        array = orjson.dumps(list(values)).decode() if dialect_name == "sqlite" else list(values)
        statement, chunks = _add_array_condition(statement, column, dialect_name), [array]
    else:
        statement = _add_list_condition(statement, column)
        chunks = list(map(list, batched(values, MAX_IN_VALUES, strict=False)))
    for chunk in chunks:
        yield from connection.execute(statement, {"matched_values": chunk, **parameters}).all()


# Building a statement and its cache key takes longer than running it. These are cached by identity.
@lru_cache(_STATEMENT_CACHE_SIZE)
def _add_array_condition(
    statement: Select[Any], column: ColumnElement[Any], dialect_name: str
) -> Select[Any]:
    if dialect_name == "sqlite":
        elements = func.json_each(bindparam("matched_values")).table_valued("value")
        return statement.where(column.in_(select(elements.c.value)))
    return statement.where(column == any_(bindparam("matched_values", type_=postgresql.ARRAY(column.type))))


@lru_cache(_STATEMENT_CACHE_SIZE)
def _add_list_condition(statement: Select[Any], column: ColumnElement[Any]) -> Select[Any]:
    return statement.where(column.in_(bindparam("matched_values", expanding=True)))


def _parse_url(database_url: str) -> URL:
    try:
        url = make_url(database_url)
    except ArgumentError, ValueError:
        url = None
    if url is None or url.drivername not in ("sqlite", "postgres", "postgresql", "postgresql+psycopg"):
        raise SetupError(
            "--database-url (RAILSTREAM_DATABASE_URL) must be sqlite:///FILE or "
            "postgresql://USER:PASSWORD@HOST/NAME."
        )
    return url if url.drivername == "sqlite" else url.set(drivername="postgresql+psycopg")


def _create_engine(url: URL) -> Engine:
    # Parameters hold message text, which must not reach a log.
    if url.get_backend_name() == "sqlite":
        arguments = {"autocommit": False, "timeout": _LOCK_TIMEOUT_SECONDS}
        engine = create_engine(url, connect_args=arguments, hide_parameters=True)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    defaults = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "5"}
    engine = create_engine(
        url.update_query_dict({name: value for name, value in defaults.items() if name not in url.query}),
        hide_parameters=True,
        pool_size=MAX_CONNECTIONS,
        pool_pre_ping=True,
    )
    event.listen(engine, "connect", _configure_postgresql)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.autocommit = True  # a transaction cannot change the journal mode
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "cache_size=-32768", "wal_autocheckpoint=10000"):
        connection.execute(f"PRAGMA {pragma}")
    connection.autocommit = False


def _configure_postgresql(connection: Any, _: object) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{_IDLE_TRANSACTION_TIMEOUT_SECONDS}s'")
    connection.execute(f"SET lock_timeout = '{_LOCK_TIMEOUT_SECONDS}s'")
    connection.commit()
