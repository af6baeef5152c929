"""Decides which topics a result goes to."""

import orjson

from streamer.pipeline.messages import Headers, InputMessage, OutputMessage
from streamer.pipeline.processor import MessageResult
from streamer.pipeline.records import build_ungraded_notice
from streamer.pipeline.topics import UNGRADED, Topics
from streamer.schema.dead_letters import DEAD_LETTER_SCHEMA, HEADER_PREFIX
from streamer.schema.envelope import ErrorRecord, Record
from streamer.tasks.registry import TASKS
from streamer.tasks.spec import AlertSpec

GROUP_HEADER = f"{HEADER_PREFIX}group"
# Name prefixes of W3C Trace Context, Zipkin, Jaeger, SkyWalking and the like.
_TRACE_HEADER_PREFIXES = (
    "trace",
    "baggage",
    "b3",
    "x-b3-",
    "uber-trace-id",
    "uberctx-",
    "sw8",
    "x-datadog-",
    "x-amzn-trace-id",
    "x-trace",
    "x-request-id",
    "x-correlation-id",
)


def get_alert_grade(record: Record, alerts: AlertSpec) -> str | None:
    """The alert that `record` raises, if any. UNGRADED stands for a notice."""
    if record["status"] != "error" and (grade := alerts.get_grade(record)):
        return grade
    return None if record["status"] == "ok" else UNGRADED


class OutputRouter:
    def __init__(self, task: str, topics: Topics, group: str | None = None) -> None:
        """Every output but a dead letter names `group` in a header."""
        self.group_headers: Headers = [(GROUP_HEADER, group.encode())] if group else []
        self._task, self._alerts = task, TASKS[task].alerts
        self._topics = topics

    def route(self, result: MessageResult) -> list[OutputMessage]:
        message, record, topics = result.message, result.record, self._topics
        grade = self._alerts and get_alert_grade(record, self._alerts)
        if record["status"] == "error":
            outputs = [self._build_dead_letter(message, record)]
        else:
            names = [topics.outputs[self._task]]
            if grade and grade != UNGRADED:
                names.insert(0, topics.alerts[grade])
            if topics.possible and self._alerts and self._alerts.may_be_worse(record):
                names.insert(-1, topics.possible)
            if record["status"] == "review":
                names.append(topics.review)
            key, headers = result.key, self._build_headers(message)
            outputs = [OutputMessage(name, result.serialized, key, headers) for name in names]
        if grade == UNGRADED:
            notice = orjson.dumps(build_ungraded_notice(record), option=orjson.OPT_SERIALIZE_NUMPY)
            outputs.append(OutputMessage(topics.ungraded, notice, result.key, self._build_headers(message)))
        return outputs

    def reduce_dead_letter(self, result: MessageResult, rejected: OutputMessage) -> list[OutputMessage]:
        """The fallback outputs, in order, for when the broker rejects a dead letter."""
        source_headers = [header for header in rejected.headers if header[0].startswith(HEADER_PREFIX)]
        source_headers.append((f"{HEADER_PREFIX}original-omitted", b"true"))
        return [
            OutputMessage(rejected.topic, rejected.value, rejected.key, rejected.headers),  # a new timestamp
            OutputMessage(rejected.topic, b"", result.message.default_id.encode(), source_headers),
        ]

    def _build_headers(self, message: InputMessage) -> Headers:
        if not message.headers:
            return self.group_headers
        return [*_select_trace_headers(message.headers), *self.group_headers]

    def _build_dead_letter(self, message: InputMessage, record: ErrorRecord) -> OutputMessage:
        values = {
            "schema": DEAD_LETTER_SCHEMA,
            "task": self._task,
            "cause": record["cause"],
            "detail": record["detail"],
            **message.source,
            "timestamp": message.timestamp,
        }
        # A replayed dead letter can still have the headers of its previous failure.
        headers = [header for header in message.headers if not header[0].startswith(HEADER_PREFIX)]
        headers += [
            (HEADER_PREFIX + name, str(value).encode()) for name, value in values.items() if value is not None
        ]
        return OutputMessage(self._topics.dead_letter, message.value, message.key, headers, message.timestamp)


def _select_trace_headers(headers: Headers) -> Headers:
    return [header for header in headers if header[0].lower().startswith(_TRACE_HEADER_PREFIXES)]
