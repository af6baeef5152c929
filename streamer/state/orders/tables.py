"""The tables of the register. A change here needs a revision in migrations/versions/."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text, text

from streamer.state.tables import metadata

# A command and its resends have one `record_key`, and the one with the lowest `rank` supplies the orders.
order_records = Table(
    "order_records",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("record_key", BigInteger, nullable=False),
    Column("rank", BigInteger, nullable=False),
    Column("action_count", Integer, nullable=False),
    Index("order_records_by_key", "record_key"),
    sqlite_with_rowid=False,
)

orders = Table(
    "orders",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # `record_key` plus the action's index
    Column("kind", Text, nullable=False),
    Column("time_bin", BigInteger),  # null if the order is never listed
    Column("since_ms", BigInteger, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("location_hash", BigInteger),  # set if the order's stations depend on the network
    Column("content", LargeBinary, nullable=False),
    Index("orders_by_time", "time_bin", "kind", "start_ms", "end_ms", "since_ms", "id"),
    Index(
        "orders_by_location",
        "location_hash",
        sqlite_where=text("location_hash IS NOT NULL"),
        postgresql_where=text("location_hash IS NOT NULL"),
    ),
)

order_keys = Table(
    "order_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("horizon_ms", BigInteger, primary_key=True),
    Column("since_ms", BigInteger, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("order_id", BigInteger, primary_key=True),
    sqlite_with_rowid=False,
)

order_conflicts = Table(
    "order_conflicts",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("first_order_id", BigInteger, nullable=False),
    Column("second_order_id", BigInteger, nullable=False),  # the first again, if there is only one
    Column("is_open", Boolean, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("order_conflicts_by_first", "first_order_id"),
    Index("order_conflicts_by_second", "second_order_id"),
    Index("order_conflicts_by_end", "is_open", "end_ms", "id"),
)

# One row: the network with which the stations of every stored order were computed.
order_network = Table(
    "order_network",
    metadata,
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)
