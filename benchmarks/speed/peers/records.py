"""Turns a peer's batch of messages into the records that we publish."""

from collections.abc import Iterator, Sequence

import orjson

from model_export.evaluation.runner import run_task
from streamer.pipeline.decoder import build_request
from streamer.pipeline.issued_at import read_issue_time
from streamer.pipeline.messages import InputMessage
from streamer.pipeline.records import build_record
from streamer.pipeline.topics import Topics
from streamer.tasks.protocol import AnyTask, TaskResult
from streamer.tasks.spec import TaskRequest


class RecordBuilder:
    """Caches results by the exact text and day. Like the worker, it also routes records to review."""

    def __init__(self, task: AnyTask, prefix: str) -> None:
        self._task, self._topics = task, Topics(prefix)
        self._results: dict[TaskRequest, TaskResult] = {}

    def build_outputs(self, messages: Sequence[tuple[bytes, int, int]]) -> Iterator[tuple[str, bytes]]:
        """Topics and values, for messages that are each a value, an offset and a timestamp."""
        rows = [orjson.loads(value) for value, _, _ in messages]
        issue_times = [read_issue_time(row, message[2]) for row, message in zip(rows, messages, strict=True)]
        requests = list(map(build_request, rows, issue_times, strict=True))
        missing = [request for request in dict.fromkeys(requests) if request not in self._results]
        self._results.update(zip(missing, run_task(self._task, missing), strict=True))
        for row, request, issue_time, (_, offset, _) in zip(
            rows, requests, issue_times, messages, strict=True
        ):
            source = {"topic": self._topics.inputs["commands"], "partition": 0, "offset": offset}
            result = self._results[request]
            record = orjson.dumps(
                build_record(self._task, InputMessage(b"", source), row, result, issue_time)
            )
            yield self._topics.outputs["commands"], record
            if result.review_reasons:
                yield self._topics.review, record
