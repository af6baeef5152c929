"""Creates the tables of delivery, reviews and incidents."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0001", None


def upgrade() -> None:
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "decisions",
        sa.Column("subject_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("subject_id", "version"),
    )
    op.create_table(
        "incident_reports",
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("incident_id", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("record_id"),
    )
    op.create_index("incident_reports_by_digest", "incident_reports", ["digest"], unique=False)
    op.create_index("incident_reports_by_incident", "incident_reports", ["incident_id"], unique=False)
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("last_reported_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("alert_state", sa.Text(), nullable=True),
        sa.Column("alert_priority", sa.Integer(), nullable=False),
        sa.Column("alert_level", sa.Text(), nullable=True),
        sa.Column("raised_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "incidents_by_alert",
        "incidents",
        ["alert_state", "alert_priority", "raised_at_ms", "id"],
        unique=False,
    )
    op.create_index("incidents_by_grade", "incidents", ["grade", "last_reported_at_ms", "id"], unique=False)
    op.create_index(
        "incidents_by_level",
        "incidents",
        ["alert_state", "alert_level", "alert_priority", "raised_at_ms", "id"],
        unique=False,
    )
    op.create_index("incidents_by_time", "incidents", ["last_reported_at_ms", "id"], unique=False)
    op.create_table(
        "inputs",
        sa.Column("position", sa.Text(), nullable=False),
        sa.Column("input", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
    )
    op.create_table(
        "offsets",
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("partition", sa.Integer(), nullable=False),
        sa.Column("next_offset", sa.BigInteger(), nullable=False),
        sa.Column("topic_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("topic", "partition"),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=True),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.Column("lease_end_ms", sa.BigInteger(), nullable=True),
        sa.Column("is_rejected", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("outbox_by_topic", "outbox", ["topic", "id"], unique=False)
    op.create_table(
        "records",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("position", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary(), nullable=True),
        sa.Column("reported_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("original", sa.LargeBinary(), nullable=False),
        sa.Column("input", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("records_by_position", "records", ["position"], unique=False)
    op.create_table(
        "reviewers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_index("reviewers_by_token", "reviewers", ["token_hash"], unique=True)
    op.create_table(
        "reviews",
        sa.Column("record_id", sa.Text(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=True),
        sa.Column("sorted_at_ms", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("revised", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("record_id"),
    )
    op.create_index("reviews_by_state", "reviews", ["state", "sorted_at_ms", "record_id"], unique=False)
    op.create_index(
        "reviews_by_task", "reviews", ["task", "state", "sorted_at_ms", "record_id"], unique=False
    )
    op.create_index("reviews_by_verdict", "reviews", ["task", "verdict", "record_id"], unique=False)
    op.execute("INSERT INTO counters (name, value) VALUES ('change_count', 0)")
