"""The log of decisions: who decided what, and when."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

import orjson
from sqlalchemy import Connection, select

from streamer.state.database import Transaction, select_matching
from streamer.state.reviews.schema import DecisionMessage
from streamer.state.tables import decisions
from streamer.state.times import format_ms, get_current_ms


def build_decision(
    decision: Any, reviewer: str, comment: str, *, task: str, subject_id: str, id: str | int, version: int
) -> DecisionMessage:
    return {
        "schema": "decision.v1",
        "id": id,
        "subject_id": subject_id,
        "task": task,
        "decision": decision,
        "reviewer": reviewer,
        "decided_at": format_ms(get_current_ms()),
        "comment": comment,
        "version": version,
    }


def log_decision(transaction: Transaction, message: DecisionMessage) -> bool:
    """Returns False if the log already has it."""
    key = {"subject_id": message["subject_id"], "version": message["version"]}
    if transaction.connection.scalar(select(decisions.c.version).filter_by(**key)) is not None:
        return False
    content = {name: value for name, value in message.items() if name not in ("record", "row")}
    transaction.insert_rows(decisions, [{**key, "content": orjson.dumps(content)}])
    return True


def load_decisions(connection: Connection, subject_ids: Collection[str]) -> dict[str, list[DecisionMessage]]:
    """By subject, oldest first, without `record` and `row`."""
    messages = defaultdict(list)
    statement = select(decisions).order_by(decisions.c.subject_id, decisions.c.version)
    for row in select_matching(connection, statement, decisions.c.subject_id, subject_ids):
        messages[row.subject_id].append(orjson.loads(row.content))
    return messages
