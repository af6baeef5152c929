"""A stored record, its identity, and the queries that load it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Literal, NamedTuple

import msgspec
import orjson
from sqlalchemy import Connection, Row, select

from streamer.state.database import select_matching
from streamer.state.tables import records, reviews

FIRST_VERSION = 1  # of the model's record
EXCERPT_CHARACTERS = 100
type Verdict = Literal["confirm", "correct", "dismiss"]
type ReviewState = Literal["open", "done"]

RECORD_QUERY: Any = select(records, *reviews.c["state", "version", "verdict", "revised"]).select_from(
    records.outerjoin(reviews, reviews.c.record_id == records.c.id)
)


class InputText(NamedTuple):
    """What a record omits of its input message."""

    text: str | None = None
    issued_at: str | None = None  # the sender's ISO time or date
    received_on: str | None = None
    reported_at: str | None = None

    def serialize(self) -> bytes | None:
        return None if self.text is None else orjson.dumps(tuple(self))


@dataclass(slots=True, kw_only=True)
class StoredRecord:
    id: str
    task: str
    key: bytes | None
    original: dict[str, Any]  # the model's record
    reported_at_ms: int
    input: InputText = InputText()
    is_new: bool = True
    state: ReviewState | None = None
    version: int = FIRST_VERSION
    verdict: Verdict | None = None
    revised: dict[str, Any] | None = None

    @property
    def record(self) -> dict[str, Any]:
        return self.revised or self.original

    @property
    def text(self) -> str | None:
        return self.input.text

    @property
    def excerpt(self) -> str | None:
        return self.text and self.text[:EXCERPT_CHARACTERS]

    @property
    def issued_at(self) -> str | None:
        return self.input.issued_at

    @property
    def is_dismissed(self) -> bool:
        return self.verdict == "dismiss"


def hash_values(*values: object) -> str:
    return blake2b(orjson.dumps(values), digest_size=16).hexdigest()


def format_position(record: Mapping[str, Any]) -> str:
    return ":".join(map(str, record["source"].values()))


def compute_record_id(record: Mapping[str, Any]) -> str:
    """The same for a redelivery and a revision. The time separates offsets that a recreated topic reuses."""
    return hash_values(record["schema"], format_position(record), record["id"], record.get("reported_at"))


def parse_input(serialized: bytes | None) -> InputText:
    return InputText(*orjson.loads(serialized)) if serialized else InputText()


def parse_record_row(row: Row[Any]) -> StoredRecord:
    """`row` has the columns of RECORD_QUERY."""
    return StoredRecord(
        id=row.id,
        task=row.task,
        key=row.key,
        original=msgspec.json.decode(row.original),
        reported_at_ms=row.reported_at_ms,
        input=parse_input(row.input),
        is_new=False,
        state=row.state,
        version=row.version or FIRST_VERSION,
        verdict=row.verdict,
        revised=row.revised and msgspec.json.decode(row.revised),
    )


def load_records(connection: Connection, record_ids: Collection[str]) -> dict[str, StoredRecord]:
    rows = select_matching(connection, RECORD_QUERY, records.c.id, record_ids)
    return {row.id: parse_record_row(row) for row in rows}


def build_record_row(stored: StoredRecord, serialized: bytes | None = None) -> dict[str, Any]:
    """In the order of the columns. `serialized` is `stored.original` as JSON, if the caller has it."""
    return {
        "id": stored.id,
        "task": stored.task,
        "position": format_position(stored.original),
        "key": stored.key,
        "reported_at_ms": stored.reported_at_ms,
        "original": serialized or msgspec.json.encode(stored.original),
        "input": stored.input.serialize(),
    }
