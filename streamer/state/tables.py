"""The tables of the server's core. A change here needs a revision in migrations/versions/."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

metadata = MetaData()


class SafeText(TypeDecorator[str]):
    """Text from a user. PostgreSQL rejects NUL, so it is replaced with U+FFFD."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

offsets = Table(
    "offsets",
    metadata,
    Column("topic", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("next_offset", BigInteger, nullable=False),
    Column("topic_id", Text),  # changes if the topic is deleted and created again
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("topic", Text, nullable=False),
    Column("key", LargeBinary),
    Column("value", LargeBinary, nullable=False),
    Column("lease_end_ms", BigInteger),  # set once a replica has begun to send it
    Column("is_rejected", Boolean, nullable=False),  # by the broker; later rows do not wait for it
    Index("outbox_by_topic", "topic", "id"),
    sqlite_autoincrement=True,  # a replica with an expired lease must not delete a reused id
)

reviewers = Table(
    "reviewers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("token_hash", Text, nullable=False),
    Index("reviewers_by_token", "token_hash", unique=True),
)

# Input messages whose record has not arrived.
inputs = Table(
    "inputs",
    metadata,
    Column("position", Text, primary_key=True),
    Column("input", LargeBinary, nullable=False),
)

records = Table(
    "records",
    metadata,
    Column("id", Text, primary_key=True),
    Column("task", Text, nullable=False),
    Column("position", Text, nullable=False),  # of the input, as topic:partition:offset
    Column("key", LargeBinary),
    Column("reported_at_ms", BigInteger, nullable=False),
    Column("original", LargeBinary, nullable=False),
    Column("input", LargeBinary),
    Index("records_by_position", "position"),
)

# One row for each record that needs review or has a decision.
reviews = Table(
    "reviews",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("task", Text, nullable=False),
    Column("state", Text),  # null after a decision on an `ok` record is withdrawn
    Column("sorted_at_ms", BigInteger, nullable=False),  # open: the report's time. Done: the decision's
    Column("version", Integer, nullable=False),
    Column("verdict", Text),  # the confirm, correct or dismiss that is in force
    Column("revised", LargeBinary),  # the reviewed record
    Index("reviews_by_state", "state", "sorted_at_ms", "record_id"),
    Index("reviews_by_task", "task", "state", "sorted_at_ms", "record_id"),
    Index("reviews_by_verdict", "task", "verdict", "record_id"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("subject_id", Text, primary_key=True),  # a record's id, or an incident's
    Column("version", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("grade", Text, nullable=False),
    Column("last_reported_at_ms", BigInteger, nullable=False),
    Column("alert_state", Text),
    Column("alert_priority", Integer, nullable=False),
    Column("alert_level", Text),
    Column("raised_at_ms", BigInteger, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("incidents_by_time", "last_reported_at_ms", "id"),
    Index("incidents_by_grade", "grade", "last_reported_at_ms", "id"),
    Index("incidents_by_alert", "alert_state", "alert_priority", "raised_at_ms", "id"),
    Index("incidents_by_level", "alert_state", "alert_level", "alert_priority", "raised_at_ms", "id"),
)

incident_reports = Table(
    "incident_reports",
    metadata,
    Column("record_id", Text, primary_key=True),
    Column("incident_id", Text, nullable=False),
    Column("digest", Text, nullable=False),  # equal for reports of one incident with the same text
    Column("content", LargeBinary, nullable=False),
    Index("incident_reports_by_incident", "incident_id"),
    Index("incident_reports_by_digest", "digest"),
)
