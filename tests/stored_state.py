"""Builds records, and drives the server's state and endpoint functions without Kafka or HTTP."""

from itertools import count

import msgspec
import orjson
from sqlalchemy import select

from streamer.console.trials import TrialRunner
from streamer.server.endpoints import Call
from streamer.server.handlers import build_handlers
from streamer.server.routes import incidents, reviews
from streamer.state.incidents.reports import Report, read_fields
from streamer.state.ingestion import ConsumedMessage, Ingester
from streamer.state.records import compute_record_id
from streamer.state.reviewers import Reviewer
from streamer.state.settings import ServerSettings
from streamer.state.tables import outbox
from streamer.state.times import parse_ms

SETTINGS = ServerSettings()
HANDLERS = build_handlers(SETTINGS)
TRIAL_RUNNER = TrialRunner(SETTINGS)
_OFFSETS = count()


def format_hour(hour):
    return f"2026-03-05T{hour:02}:00:00.000+08:00"


def build_incident_record(hour, event=None, *, retraction=False, review=(), prefix="rail", **facts):
    """A follow-up, unless it has an `event`. A fact such as deaths="+2" is an addition."""
    record = {
        "id": "a",
        "schema": "incident.v1",
        "status": "review" if review else "ok",
        "grade": "none",
        "item": None,
        "follow_up": not (event or retraction),
        "retraction": retraction,
        "facts": [_build_fact(name, value) for name, value in facts.items()],
        "basis": {"event": event or "unspecified", "rule": None, "when": {}, "item_confirmed": None},
        "review": list(review),
        "confidence": 1.0,
        "model": "test",
        "reported_at": format_hour(hour),
        "source": {"topic": f"{prefix}.incidents.raw", "partition": 0, "offset": next(_OFFSETS)},
    }
    report = Report(record_id="", sort_key=(0, 0, 0), digest="")
    read_fields(report, record)
    grading = HANDLERS["incidents"].regrader.grade_report(report)
    record["basis"] |= {"rule": grading.rule, "also": [], "table": "test"}
    return record | {"grade": grading.grade, "max_grade": grading.grade, "item": grading.item}


def _build_fact(name, value):
    fact = {"name": name, "value": value, "span": [0, 1], "text": "x"}
    if isinstance(value, int):
        return fact | {"relation": "total"}
    return fact | {"value": int(value), "relation": "addition"} if value.startswith("+") else fact


def build_messages(record, text=None, key=b"a", task="incidents", has_issued_at=True):
    """The input message, if there is a `text`, and the record's message."""
    source, topics = record["source"], SETTINGS.topic_names
    messages = [ConsumedMessage(topics.outputs[task], 0, 0, key, msgspec.json.encode(record), 1772668800000)]
    if text is not None:
        value = {"text": text, "issued_at": record.get("reported_at") if has_issued_at else None}
        timestamp = parse_ms(record.get("reported_at", format_hour(0)))
        messages.insert(0, ConsumedMessage(*source.values(), key, orjson.dumps(value), timestamp))
    return messages


class StoredState:
    def __init__(self, database):
        self.database, self._ingester = database, Ingester(SETTINGS, HANDLERS)

    def build_call(self, reviewer="张三"):
        return Call(SETTINGS, self.database, HANDLERS, TRIAL_RUNNER, dict, Reviewer(reviewer, "review"))

    def store_messages(self, messages):
        with self.database.write() as transaction:
            parsed_messages = [self._ingester.parse_message(each) for each in messages]
            self._ingester.store_messages(transaction, [each for each in parsed_messages if each is not None])

    def store_record(self, record, text=None, **options):
        """Returns the record's id."""
        self.store_messages(build_messages(record, text, **options))
        return compute_record_id(record)

    def store_text(self, task, text, key=None):
        """Processes `text` with the starter model, and returns the record's id."""
        record = orjson.loads(TRIAL_RUNNER.process_text(task, text, format_hour(8)))
        record["source"] = {"topic": f"rail.{task}.raw", "partition": 0, "offset": next(_OFFSETS)}
        return self.store_record(record, text, key=key, task=task)

    def get_record(self, record_id):
        return reviews.get_record(self.build_call(), record_id)

    def decide(self, record_id, decision, version=None, reviewer="张三", **fields):
        body = reviews.DecisionRequest(
            decision, version or self.get_record(record_id)["version"], fields or None
        )
        return reviews.decide_record(self.build_call(reviewer), record_id, body)

    def list_incidents(self):
        return incidents.list_incidents(self.build_call(), incidents.IncidentQuery(limit=500))["items"]

    def get_incident(self):
        (incident,) = self.list_incidents()
        return incident

    def list_outputs(self, topic):
        with self.database.read() as connection:
            statement = select(outbox.c.value).where(outbox.c.topic == f"rail.{topic}").order_by(outbox.c.id)
            return [msgspec.json.decode(value) for value in connection.scalars(statement)]

    def list_changes(self):
        return [(each["change"], each["grade"]) for each in self.list_outputs("incidents.changes")]
