"""Creates the tables of the register of active orders."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0002", "0001"


def _build_integer_columns(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False, autoincrement=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "order_records",
        sa.Column("record_id", sa.Text(), primary_key=True),
        *_build_integer_columns("record_key", "rank"),
        sa.Column("action_count", sa.Integer(), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("order_records_by_key", "order_records", ["record_key"])
    op.create_table(
        "orders",
        *_build_integer_columns("id"),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("time_bin", sa.BigInteger()),
        *_build_integer_columns("since_ms", "start_ms", "end_ms"),
        sa.Column("location_hash", sa.BigInteger()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("orders_by_time", "orders", ["time_bin", "kind", "start_ms", "end_ms", "since_ms", "id"])
    has_location = sa.text("location_hash IS NOT NULL")
    op.create_index(
        "orders_by_location",
        "orders",
        ["location_hash"],
        sqlite_where=has_location,
        postgresql_where=has_location,
    )
    op.create_table(
        "order_keys",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        *_build_integer_columns("horizon_ms", "since_ms", "start_ms", "order_id"),
        sa.PrimaryKeyConstraint("key", "kind", "horizon_ms", "since_ms", "start_ms", "order_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "order_conflicts",
        *_build_integer_columns("id", "first_order_id", "second_order_id"),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        *_build_integer_columns("end_ms"),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("order_conflicts_by_first", "order_conflicts", ["first_order_id"])
    op.create_index("order_conflicts_by_second", "order_conflicts", ["second_order_id"])
    op.create_index("order_conflicts_by_end", "order_conflicts", ["is_open", "end_ms", "id"])
    op.create_table(
        "order_network",
        *_build_integer_columns("digest"),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
