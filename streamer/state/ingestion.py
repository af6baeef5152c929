"""Stores consumed messages: input texts, records and decisions. Applying a message twice has no effect."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import select

from streamer.errors import InvalidInputError
from streamer.pipeline.decoder import build_request, decode_value
from streamer.pipeline.issued_at import read_issue_time
from streamer.pipeline.keys import derive_key
from streamer.schema.envelope import UngradedNotice
from streamer.state.database import Transaction, select_matching
from streamer.state.handlers import RecordHandler
from streamer.state.records import (
    FIRST_VERSION,
    InputText,
    StoredRecord,
    build_record_row,
    compute_record_id,
    format_position,
    load_records,
    parse_input,
)
from streamer.state.reviews.decisions import DecisionService
from streamer.state.reviews.queue import get_initial_state, save_reviews
from streamer.state.reviews.schema import DecisionMessage
from streamer.state.settings import ServerSettings
from streamer.state.tables import inputs, records
from streamer.state.times import parse_ms
from streamer.tasks.registry import TASKS

MAX_POSITION_CHARACTERS = 500


class ConsumedMessage(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    timestamp: int


class ParsedRecord(NamedTuple):
    task: str
    record: dict[str, Any]
    position: str
    message: ConsumedMessage


class ParsedInput(NamedTuple):
    position: str
    input: InputText


type ParsedMessage = ParsedRecord | ParsedInput | DecisionMessage


@dataclass
class _RecordChanges:
    """By record id."""

    records: dict[str, StoredRecord] = field(default_factory=dict)
    serialized: dict[str, bytes] = field(default_factory=dict)


class Ingester:
    def __init__(self, settings: ServerSettings, handlers: Mapping[str, RecordHandler]) -> None:
        self._topics, self._encodings = settings.topic_names, settings.input_encodings
        self._handlers, self._decisions = handlers, DecisionService(settings.topic_names, handlers)
        tasks = settings.get_task_names()
        self.input_tasks = {self._topics.inputs[task]: task for task in tasks}  # by topic
        # By schema, because --topics can give several outputs one topic.
        self._record_types = {TASKS[task].schema: (task, TASKS[task].record_type) for task in TASKS}
        self._record_types["ungraded.v1"] = ("incidents", UngradedNotice)
        output_topics = [self._topics.outputs[task] for task in tasks]
        if "incidents" in tasks:
            output_topics.append(self._topics.ungraded)
        self.record_topics = list(dict.fromkeys([*output_topics, self._topics.decisions]))

    def parse_message(self, message: ConsumedMessage) -> ParsedMessage | None:
        """None for a message that needs no storing. Raises for an invalid one on an output topic."""
        if task := self.input_tasks.get(message.topic):
            return self._parse_input(message, task)
        if not message.value:  # a tombstone
            return None
        content = msgspec.json.decode(message.value)  # orjson would round a large integer in `meta`
        if content["schema"] == "decision.v1":
            return msgspec.convert(content, DecisionMessage)
        # A revision comes with its decision, and a doubtful `none` has a record of its own.
        if "revision" in content or content.get("cause") == "doubtful_none":
            return None
        task, record_type = self._record_types[content["schema"]]
        msgspec.convert(content, record_type)
        if len(position := format_position(content)) > MAX_POSITION_CHARACTERS or "\0" in position:
            raise ValueError(f"`source` must have at most {MAX_POSITION_CHARACTERS} characters, and no NUL")
        return ParsedRecord(task, content, position, message)

    def store_messages(self, transaction: Transaction, messages: Sequence[ParsedMessage]) -> None:
        texts = {each.position: each.input for each in messages if isinstance(each, ParsedInput)}
        parsed_records = [each for each in messages if isinstance(each, ParsedRecord)]
        changes = self._match_records(transaction, parsed_records, texts)
        for parsed in parsed_records:
            texts.pop(parsed.position, None)
        self._store_unmatched_texts(transaction, texts, changes)
        self._save_records(transaction, changes)
        for message in messages:
            if isinstance(message, dict):
                self._decisions.apply_message(transaction, message)

    def _parse_input(self, message: ConsumedMessage, task: str) -> ParsedInput | None:
        try:
            fields = decode_value(message.value, self._encodings[task], task)
            issue_time = read_issue_time(fields, message.timestamp)
            text = build_request(fields, issue_time).text
        except InvalidInputError:  # the worker dead-letters it
            return None
        issued_on, received_on = issue_time.issued_on, issue_time.received_on
        return ParsedInput(
            f"{message.topic}:{message.partition}:{message.offset}",
            InputText(
                text,
                issue_time.issued_at or (issued_on.isoformat() if issued_on else None),
                received_on.isoformat() if received_on else None,
                issue_time.reported_at,
            ),
        )

    def _match_records(
        self, transaction: Transaction, parsed_records: Sequence[ParsedRecord], texts: Mapping[str, InputText]
    ) -> _RecordChanges:
        """Joins each record with its text. Omits redeliveries, and records that have a decision."""
        connection = transaction.connection
        by_id = {compute_record_id(each.record): each for each in parsed_records}
        existing = load_records(connection, by_id)
        positions = {each.position for each in parsed_records} - texts.keys()
        rows = select_matching(connection, select(inputs), inputs.c.position, positions)
        stored_texts = {row.position: parse_input(row.input) for row in rows}
        transaction.delete_rows(inputs.c.position, stored_texts)
        changes = _RecordChanges()
        for record_id, (task, record, position, message) in by_id.items():
            if (previous := existing.get(record_id)) is None:
                text = texts.get(position) or stored_texts.get(position)
                text = text if text and _is_input_of(text, record) else InputText()
                reported_at = record.get("reported_at") or text.reported_at
                stored = StoredRecord(
                    id=record_id,
                    task=task,
                    key=message.key or _derive_missing_key(record, position),
                    original=record,
                    reported_at_ms=parse_ms(reported_at) if reported_at else message.timestamp,
                    input=text,
                )
            elif previous.original != record and previous.version == FIRST_VERSION:  # by another model
                stored = replace(previous, original=record)
            else:
                continue
            changes.records[record_id], changes.serialized[record_id] = stored, message.value
        return changes

    def _store_unmatched_texts(
        self, transaction: Transaction, texts: dict[str, InputText], changes: _RecordChanges
    ) -> None:
        """Most wait for their record. A record is stored first only if its input topic was unreadable."""
        connection = transaction.connection
        rows = select_matching(connection, select(records.c.id), records.c.position, texts)
        for stored in load_records(connection, [row.id for row in rows]).values():
            position = format_position(stored.original)
            if (text := texts.get(position)) and _is_input_of(text, stored.original):
                if stored.text is None:
                    stored.input = text
                    changes.records[stored.id] = stored
                if stored.text == text.text:
                    del texts[position]
        transaction.upsert_rows(
            inputs, [{"position": position, "input": text.serialize()} for position, text in texts.items()]
        )

    def _save_records(self, transaction: Transaction, changes: _RecordChanges) -> None:
        new_rows, replaced_rows = [], []
        records_by_task = defaultdict(list)
        for stored in changes.records.values():
            row = build_record_row(stored, changes.serialized.get(stored.id))
            if stored.is_new:
                new_rows.append(tuple(row.values()))
            else:
                replaced_rows.append(row)
            records_by_task[stored.task].append(stored)
        transaction.insert_tuples(records, new_rows)
        transaction.upsert_rows(records, replaced_rows)
        save_reviews(transaction, _list_queue_changes(changes.records.values()))
        for task, task_records in records_by_task.items():
            if handler := self._handlers.get(task):
                handler.apply_records(transaction, task_records)


def _list_queue_changes(changed: Iterable[StoredRecord]) -> list[tuple[StoredRecord, Any]]:
    return [
        (stored, state)
        for stored in changed
        if stored.version == FIRST_VERSION and (state := get_initial_state(stored)) != stored.state
    ]


def _is_input_of(text: InputText, record: Mapping[str, Any]) -> bool:
    """A topic that was created again has other messages at the same positions."""
    return record.get("reported_at", text.reported_at) == text.reported_at


def _derive_missing_key(record: Mapping[str, Any], position: str) -> bytes | None:
    """Release 0.1.0, whose records have no `reported_at`, did not use the sender's `id` as a key."""
    return None if "reported_at" in record or record["id"] == position else derive_key(record["id"])
